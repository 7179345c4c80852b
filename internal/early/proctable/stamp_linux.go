package proctable

import (
	"slices"
	"syscall"
	"unsafe"

	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

const (
	limitLocks = 10 // RLIMIT_LOCKS
	unlimited  = 1<<64 - 1
)

// NewStamp makes a number into a stamp for this process or its children. It returns 0 if the
// system would refuse that, as it does under a hard limit.
func NewStamp(number Stamp) Stamp {
	var own syscall.Rlimit
	if OS != "linux" || prlimit(0, nil, &own) != nil || own.Max != unlimited || prlimit(0, &own, nil) != nil {
		return 0
	}
	return number.inside(Stamp(own.Cur))
}

// PutStamp stamps whichever process has pid.
func PutStamp(pid int, stamp Stamp) error {
	_, err := swapStamp(pid, stamp)
	return err
}

// AddStamp is PutStamp for a young descendant, and reports whether it took. One that has been
// quick enough to stamp itself as a whole program keeps that stamp.
func AddStamp(pid int, stamp Stamp) bool {
	old, err := swapStamp(pid, stamp)
	if err == nil && old.kept().isProgram() && old.kept() != StampOf(syscall.Getpid()).kept() {
		_ = PutStamp(pid, old) // it has just worked
		return false
	}
	return err == nil
}

func swapStamp(pid int, stamp Stamp) (Stamp, error) {
	if forbidden(pid) {
		return 0, ErrForbidden
	}
	var old syscall.Rlimit
	err := prlimit(pid, stamp.limit(), &old)
	return Stamp(old.Cur), err
}

func (s Stamp) limit() *syscall.Rlimit {
	if s == 0 {
		s = unlimited
	}
	return &syscall.Rlimit{Cur: uint64(s), Max: unlimited}
}

// StampSelf stamps this process, and so the children that it starts, until undo is called.
func StampSelf(stamp Stamp) (undo func()) {
	var old syscall.Rlimit
	if prlimit(0, stamp.limit(), &old) != nil {
		return func() {}
	}
	return func() { _ = prlimit(0, &old, nil) } // it has just worked
}

// StampOf returns 0 if pid has no stamp, or that cannot be read.
func StampOf(pid int) Stamp {
	var limit syscall.Rlimit
	if err := prlimit(pid, nil, &limit); denied(err) { // as for a set-gid program, such as ssh-agent
		return listedStamp(pid)
	}
	if limit.Cur == unlimited {
		return 0
	}
	return Stamp(limit.Cur)
}

// listedStamp reads /proc/PID/limits, which has a heading and then a line for each limit.
func listedStamp(pid int) Stamp {
	var buf [2048]byte
	text, _ := readOnce(procPath(pid, "limits"), buf[:])
	for range 1 + limitLocks {
		text = text[slices.Index(text, '\n')+1:]
	}
	var word []byte
	for range 4 { // as in "Max file locks 1234 unlimited locks"
		word, text = rawfile.NextWord(text)
	}
	stamp, _ := rawfile.Number(word)
	return Stamp(stamp)
}

func prlimit(pid int, set, get *syscall.Rlimit) error {
	if _, _, errno := syscall.RawSyscall6(syscall.SYS_PRLIMIT64, uintptr(pid), limitLocks, uintptr(unsafe.Pointer(set)), uintptr(unsafe.Pointer(get)), 0, 0); errno != 0 {
		return errno
	}
	return nil
}
