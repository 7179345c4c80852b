// Package proctable reads the system's process table and signals its entries.
//
// Helper processes use it before package os is initialised, so it may import
// only what package helper may.
package proctable

import (
	"errors"
	"syscall"
)

// An ID tells a process from earlier and later owners of its pid.
type ID struct {
	Pid int
	// Start orders processes by birth and never changes. Its unit is the
	// system's own, and coarse: a parent and its child may have the same.
	Start int64
}

// An Entry is one process.
type Entry struct {
	ID
	Parent  int
	Group   int
	Session int    // 0 where the table does not say
	Name    string // the kernel's short name for the program
	Dead    bool   // a zombie with no live thread
	Stopped bool   // by a signal or a debugger

	// CPU is the processor time of the process and of the children it has
	// waited for, in nanoseconds. Resident is its memory in bytes. Each is 0
	// where the table does not say.
	CPU, Resident int64

	// Marker is the value of marker.Variable in the process's initial
	// environment, if the Query asked for it and it could be read.
	Marker string
}

// Is reports whether e is the process id. NetBSD and OpenBSD forget a zombie's
// start time, so there any zombie with the pid passes.
func (e Entry) Is(id ID) bool {
	return e.Pid == id.Pid && (e.Start == id.Start || e.Dead && e.Start == 0)
}

// A Query says what a scan must find. The table may return more.
type Query struct {
	// Since, if not zero, limits the need to that process and younger ones.
	Since ID

	// NeedMarker, if not nil, chooses the entries whose Marker is read.
	NeedMarker func(Entry) bool
}

// A Snapshot is the result of one scan. Callers may share it, and only read it.
type Snapshot struct {
	Entries []Entry
	// Newest, as a later Query's Since, cheaply finds what was born after this
	// scan. It is zero where the system has no cheap way.
	Newest ID
}

// ForksPending is how many of the pids up to a Snapshot's Newest may belong to
// forks that were under way, and so not yet visible.
const ForksPending = 64

// A Table is the system's process table, or a test's.
type Table interface {
	// Scan lists processes, zombies included.
	Scan(q Query) (Snapshot, error)

	// Lookup returns one entry, without its Marker, or syscall.ESRCH.
	Lookup(pid int) (Entry, error)

	// Signal sends sig to id, or returns syscall.ESRCH if that process is gone.
	Signal(id ID, sig syscall.Signal) error

	// SignalGroup sends sig to a process group. The caller vouches that the id
	// has not been reused.
	SignalGroup(group int, sig syscall.Signal) error
}

// Gone reports whether err says that there is no such process.
func Gone(err error) bool { return errors.Is(err, syscall.ESRCH) }
