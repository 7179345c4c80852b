//go:build unix

package mcpwrap

import (
	"fmt"
	"io/fs"
	"os"
	osuser "os/user"
	"syscall"
)

func links(_ *os.File, info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Nlink) }

// copyAccess gives f the owner and permissions of the file at model.
func copyAccess(f *os.File, model string, info fs.FileInfo) error {
	stat := info.Sys().(*syscall.Stat_t)
	if err := f.Chown(int(stat.Uid), int(stat.Gid)); err != nil {
		return fmt.Errorf("its owner cannot be kept: %w", err)
	}
	copyAttributes(f, model)
	if err := copyACL(f, model); err != nil {
		return fmt.Errorf("its access control list cannot be kept: %w", err)
	}
	return f.Chmod(info.Mode())
}

// rootsHomeInstead returns root's home if we are root in another user's, as under sudo. A
// private folder of root's would lock that user out of their own.
func rootsHomeInstead(home string) string {
	info, err := os.Stat(home)
	if err != nil || os.Geteuid() != 0 || info.Sys().(*syscall.Stat_t).Uid == 0 {
		return ""
	}
	root, err := osuser.LookupId("0")
	if err != nil {
		return ""
	}
	return root.HomeDir
}

// replaceProgram renames a file over a program that may be running.
func replaceProgram(from, to string) error { return os.Rename(from, to) }
