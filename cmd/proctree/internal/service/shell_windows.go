package service

import (
	"cmp"
	"os"
	"syscall"

	"github.com/goproctree/go-proctree/proctree"
)

// shellCommand writes the command line itself, because cmd.exe does not read
// quotes as other programs do. With /s it removes just the outer pair.
func shellCommand(line string) *proctree.Cmd {
	cmd := proctree.Command(cmp.Or(os.Getenv("ComSpec"), "cmd.exe"))
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /d /s /c "` + line + `"`}
	return cmd
}
