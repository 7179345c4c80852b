//go:build darwin || freebsd || linux || netbsd || openbsd

package proctree

import (
	"os"
	"path/filepath"
	"syscall"
)

var errNotDirectory error = syscall.ENOTDIR

func chrooted(attr *syscall.SysProcAttr) bool { return attr != nil && attr.Chroot != "" }

// defaultEnv is what a nil Env stands for.
func (c *Cmd) defaultEnv() ([]string, error) {
	env := os.Environ()
	if c.Dir != "" {
		if pwd, err := filepath.Abs(c.Dir); err == nil {
			env = append(env, "PWD="+pwd)
		}
	}
	return env, nil
}

func completeEnv(env []string) []string { return env }
