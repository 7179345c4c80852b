//go:build unix

package helperctl

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// An originalFile is the host's executable as it was at some moment.
type originalFile struct {
	path string
	info fs.FileInfo
	err  error
}

func findOriginal() (o originalFile) {
	if o.path, o.err = os.Executable(); o.err == nil {
		o.info, o.err = os.Stat(o.path)
	}
	return o
}

// check returns the path if it still leads to the same program.
func (o originalFile) check() (string, error) {
	if o.err != nil {
		return "", fmt.Errorf("finding the host's executable: %w", o.err)
	}
	now, err := os.Stat(o.path)
	if err != nil || !os.SameFile(o.info, now) || !now.ModTime().Equal(o.info.ModTime()) || now.Size() != o.info.Size() {
		return "", fmt.Errorf("the host's executable %s has been replaced or deleted", o.path)
	}
	if stat, ok := now.Sys().(*syscall.Stat_t); ok {
		err = checkMode(stat)
	}
	return o.path, err
}
