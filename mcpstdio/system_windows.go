package mcpstdio

import (
	"io"
	"net"
	"syscall"

	"golang.org/x/sys/windows"
)

// alwaysInherited is what Windows programs need in order to work at all.
// Without PROGRAMDATA, for one, OpenSSH exits without a word.
var alwaysInherited = []string{
	"APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATH", "PATHEXT",
	"PROCESSOR_ARCHITECTURE", "PROGRAMDATA", "PROGRAMFILES", "PROGRAMFILES(X86)", "PROGRAMW6432",
	"SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE", "WINDIR",
}

// sysProcAttr keeps a console window from opening for each server.
func sysProcAttr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
}

// withDeadlines puts a pipe in memory in front of stdin. An anonymous pipe has
// no deadlines, and closing one can block behind a write.
func withDeadlines(stdin io.WriteCloser) deadlineWriter {
	front, back := net.Pipe()
	go func() {
		_, _ = io.Copy(stdin, back) // after a failure, the next write to front fails
		_ = back.Close()
		_ = stdin.Close()
	}()
	return front
}
