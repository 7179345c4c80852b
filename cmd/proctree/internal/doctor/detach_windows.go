package doctor

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// detached starts a process the way a daemon does.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
}
