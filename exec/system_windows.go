package exec

import (
	"os"
	"syscall"

	"golang.org/x/sys/windows"
)

func leavesSession(attr *syscall.SysProcAttr) bool {
	return attr != nil && attr.CreationFlags&windows.DETACHED_PROCESS != 0
}

func isTerminal(f *os.File) bool {
	var mode uint32
	return windows.GetConsoleMode(windows.Handle(f.Fd()), &mode) == nil
}

func isPipe(f *os.File) bool {
	kind, _ := windows.GetFileType(windows.Handle(f.Fd()))
	return kind == windows.FILE_TYPE_PIPE
}
