//go:build unix

package mcpwrap

import (
	"fmt"
	"io/fs"
	"os"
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
