//go:build unix

package doctor

import "syscall"

// detached starts a process the way a daemon does.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
