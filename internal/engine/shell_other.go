//go:build !windows

package engine

import "syscall"

// Shell returns the arguments and attributes that make the system's shell run line, as the
// user of like, which may be nil.
func Shell(line string, like *syscall.SysProcAttr) ([]string, *syscall.SysProcAttr) {
	return []string{"/bin/sh", "-c", line}, cleanupAttr(like)
}
