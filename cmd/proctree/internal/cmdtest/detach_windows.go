package cmdtest

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// detached keeps a process away from our terminal.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
}
