//go:build unix

package cmdtest

import "syscall"

// detached keeps a process away from our terminal.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
