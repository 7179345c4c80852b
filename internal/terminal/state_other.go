//go:build !(darwin || freebsd || linux || netbsd || openbsd)

package terminal

import "syscall"

// A State is nothing here: a Windows console is shared, not handed over.
type State struct{}

// Save returns nil.
func Save(bool, *syscall.SysProcAttr) *State { return nil }

// Restore does nothing.
func (*State) Restore(bool) {}

// RestartOutput does nothing.
func RestartOutput(int) error { return nil }

// Present reports false: it is for Unix's job control.
func Present() bool { return false }
