package engine

import (
	"syscall"

	"github.com/goproctree/go-proctree/proctree/driver"
)

// cleanupAttr returns the part of the root's attributes that its clean-up
// shares. With no output to show, it needs no window.
func cleanupAttr(root *syscall.SysProcAttr) *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{HideWindow: true}
	if root != nil {
		attr.Token = root.Token
	}
	return attr
}

// startCleaner returns nil: Windows has no helper processes.
func (*Tree) startCleaner(*pendingCleanup) (cleaner, error) { return nil, nil }

func waitStatus(exit driver.Exit) syscall.WaitStatus {
	return syscall.WaitStatus{ExitCode: uint32(exit.Code)}
}
