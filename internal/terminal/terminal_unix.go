//go:build unix

// Package terminal repairs the host's terminal after a tree has used it.
package terminal

import (
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// A Loan is the state of the terminal before a tree got it. A nil Loan is valid
// and does nothing.
type Loan struct {
	fd    int
	modes *unix.Termios
}

// Lend notes the terminal's state if the tree will use the terminal and the
// host is in its foreground. Otherwise it returns nil.
func Lend(foreground bool, attr *syscall.SysProcAttr) *Loan {
	if !foreground && (attr == nil || !attr.Foreground) {
		return nil
	}
	fd, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	loan := &Loan{fd: fd}
	if loan.modes, err = unix.IoctlGetTermios(fd, getModes); err != nil || loan.holder() != syscall.Getpgrp() {
		_ = unix.Close(fd)
		return nil
	}
	return loan
}

// Reclaim takes the terminal back from a group that has died. With resetModes,
// it also undoes what a program had no chance to, such as turning echo off.
func (l *Loan) Reclaim(resetModes bool) {
	if l == nil {
		return
	}
	defer unix.Close(l.fd)
	own := syscall.Getpgrp()
	if holder := l.holder(); holder != own && !groupAlive(holder) {
		// A background process that asks for the terminal is stopped unless it
		// blocks SIGTTOU, which Go cannot do portably. But a forked child asks
		// with all signals blocked; its exec then fails, and ForkExec reaps it.
		attr := &syscall.SysProcAttr{Foreground: true, Pgid: own, Ctty: l.fd}
		_, _ = syscall.ForkExec("", []string{""}, &syscall.ProcAttr{Sys: attr})
	}
	if resetModes && l.holder() == own {
		_ = unix.IoctlSetTermios(l.fd, setModes, l.modes)
	}
}

// holder returns the terminal's foreground group, or -1.
func (l *Loan) holder() int {
	group, err := unix.IoctlGetInt(l.fd, unix.TIOCGPGRP)
	if err != nil {
		return -1
	}
	return group
}

// groupAlive errs towards true: the terminal is never taken from the living.
func groupAlive(group int) bool {
	snapshot, err := proctable.System.Scan(proctable.Query{})
	return group <= 0 || err != nil || slices.ContainsFunc(snapshot.Entries, func(e proctable.Entry) bool {
		return e.Group == group && !e.Dead
	})
}
