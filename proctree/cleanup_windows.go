package proctree

import "syscall"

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
func (*tree) startCleaner(*pendingCleanup) (cleaner, error) { return nil, nil }
