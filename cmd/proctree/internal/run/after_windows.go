package run

import (
	"syscall"
	"time"

	"golang.org/x/sys/windows"
)

// apart keeps a process off our console, and so from its keys and its closing.
func apart() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
}

// awaitHelpers has none to wait for: the system kills a dead host's jobs.
func awaitHelpers(int, time.Duration) {}
