//go:build unix

package main

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// countDescriptors tries each number, because on the BSDs /dev/fd is a fixed
// list. A leak fills low numbers first.
func countDescriptors() (n int) {
	const highest = 1 << 12
	for fd := range uintptr(highest) {
		if _, err := unix.FcntlInt(fd, unix.F_GETFD, 0); err == nil {
			n++
		}
	}
	return n
}

// detached makes a command of package exec outlive its host.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
