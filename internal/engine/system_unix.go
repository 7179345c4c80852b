//go:build darwin || freebsd || linux || netbsd || openbsd

package engine

import (
	"syscall"

	"github.com/goproctree/go-proctree/internal/backend/helperctl"
	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// cleanupAttr returns the part of the root's attributes that its clean-up shares.
func cleanupAttr(root *syscall.SysProcAttr) *syscall.SysProcAttr {
	if root == nil || root.Credential == nil {
		return nil
	}
	return &syscall.SysProcAttr{Credential: root.Credential}
}

// startCleaner returns nil if the host can have no helper. The backend then
// lacks DiesWithHost for the same reason, and warns or refuses.
func (t *Tree) startCleaner(p *pendingCleanup) (cleaner, error) {
	if t.opts.NoHelper || helperctl.Check() != nil {
		return nil, nil //nolint:nilerr // the host runs the clean-up
	}
	plan := &helper.CleanupPlan{Commands: p.commands, Env: p.env}
	if p.attr != nil {
		plan.Credential = p.attr.Credential
	}
	watch := helper.Watch{Policy: helperctl.Policy(t.opts.config(nil), syscall.SIGTERM), Fate: t.fate} // it sends no signal
	started, err := helperctl.StartCleaner(t.ctx, plan, watch, p.dir)
	if err != nil {
		return nil, err
	}
	return started, nil
}

func waitStatus(exit driver.Exit) syscall.WaitStatus {
	if exit.Signal != 0 {
		return syscall.WaitStatus(exit.Signal)
	}
	return syscall.WaitStatus(exit.Code << 8)
}
