//go:build unix

package proctable

import (
	"errors"
	"syscall"
)

// System is this machine's process table.
var System Table = guarded{native{}}

// ErrForbidden refuses a signal that would reach init, the caller, the caller's
// group or every process.
var ErrForbidden = errors.New("refusing to signal outside the tree")

// guarded is the last check on every signal.
type guarded struct{ Table }

func (g guarded) Signal(id ID, sig syscall.Signal) error {
	if forbidden(id.Pid) {
		return ErrForbidden
	}
	return g.Table.Signal(id, sig)
}

func (g guarded) SignalGroup(group int, sig syscall.Signal) error {
	if forbidden(group) || group == syscall.Getpgrp() {
		return ErrForbidden
	}
	return g.Table.SignalGroup(group, sig)
}

func forbidden(pid int) bool { return pid <= 1 || pid > 1<<31-1 || pid == syscall.Getpid() }
