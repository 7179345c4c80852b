package exec_test

import (
	"syscall"

	"golang.org/x/sys/windows"
)

func detaching() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS}
}
