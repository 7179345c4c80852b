package engine

import (
	"cmp"
	"os"
	"syscall"
)

// Shell returns the arguments and attributes that make the system's shell run line, as the
// user of like, which may be nil.
//
// It writes the command line itself, because cmd.exe does not read quotes as other programs
// do. With /s it removes just the outer pair.
func Shell(line string, like *syscall.SysProcAttr) ([]string, *syscall.SysProcAttr) {
	attr := &syscall.SysProcAttr{CmdLine: `cmd.exe /d /s /c "` + line + `"`}
	if like != nil {
		attr.Token, attr.HideWindow = like.Token, like.HideWindow
	}
	return []string{cmp.Or(os.Getenv("ComSpec"), "cmd.exe")}, attr
}
