//go:build unix && !linux

package proctable

import "syscall"

// Check returns why the table cannot be used, or nil.
func Check() error {
	_, err := kernelTable().lookup(syscall.Getpid())
	return err
}

// Emulated returns "": an emulator here leaves no trace.
func Emulated() string { return "" }

// A Moment is of use only on Linux.
type Moment int64

// Now returns the present Moment.
func Now() Moment { return 0 }

// Newborn returns the entry of a process that began after a Moment.
func Newborn(pid int, _ Moment) (Entry, error) { return System.Lookup(pid) }

// NoneSince is false: only a scan can tell whether a process is younger than another.
func NoneSince(ID, func(pid int) bool) bool { return false }

// ExitsSoon is false: only a Lookup can tell whether a process has exited.
func ExitsSoon(int) bool { return false }

// IsNewest is false: only a scan can tell.
func IsNewest(int) bool { return false }

// NewStamp returns 0: only Linux has stamps.
func NewStamp(Stamp) Stamp { return 0 }

// AddStamp reports false.
func AddStamp(int, Stamp) bool { return false }

// PutStamp fails.
func PutStamp(int, Stamp) error { return syscall.ENOTSUP }

// StampSelf does nothing.
func StampSelf(Stamp) (undo func()) { return func() {} }

// StampOf returns 0.
func StampOf(int) Stamp { return 0 }

// An ExitWatch learns nothing here.
type ExitWatch struct{}

// WatchExit returns the only ExitWatch.
func WatchExit(int) ExitWatch { return ExitWatch{} }

// Signal returns 0.
func (ExitWatch) Signal() syscall.Signal { return 0 }
