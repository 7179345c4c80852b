package mcpps

import (
	"os"

	"golang.org/x/sys/unix"
)

// isOurs reports whether pid is this user's. Root may signal others too.
func isOurs(pid int) bool {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && int(info.Eproc.Ucred.Uid) == os.Geteuid()
}
