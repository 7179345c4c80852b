//go:build unix

package helperctl

import (
	"context"
	"os"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/early/cleanup"
	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/wait"
)

// A Cleaner is the helper that holds one tree's clean-up.
type Cleaner struct {
	process *Process
	timeout time.Duration // of all its commands
	outcome cleanup.Outcome
}

// StartCleaner starts a cleaner in dir. From its return, the host's death sets
// off the plan.
func StartCleaner(ctx context.Context, plan *helper.CleanupPlan, dir string) (*Cleaner, error) {
	attr := syscall.ProcAttr{Dir: dir, Files: GuardFiles(), Sys: &syscall.SysProcAttr{Setsid: true}}
	process, err := Start(ctx, helper.Cleaner, attr)
	if err != nil {
		return nil, err
	}
	if err := process.Exchange(ctx, func() error { return helper.Send(process.Socket(), plan) }); err != nil {
		process.End()
		return nil, err
	}
	c := &Cleaner{process: process}
	for _, command := range plan.Commands {
		c.timeout += command.Timeout
	}
	return c, nil
}

// Follow tells the cleaner by which processes to know that a dead host's tree
// is over.
func (c *Cleaner) Follow(rootPid int) {
	root, _ := proctable.System.Lookup(rootPid) // if it has gone, the cleaner sits out the grace
	news := helper.CleanupNews{Root: root.ID, Keeper: guardID()}
	if root.Parent != 0 && root.Parent != os.Getpid() {
		reaper, _ := proctable.System.Lookup(root.Parent)
		news.Keeper = reaper.ID
	}
	_ = helper.Send(c.process.Socket(), &news) // Run finds out about a cleaner that has died
}

func guardID() proctable.ID {
	host.mu.Lock()
	defer host.mu.Unlock()
	if host.process == nil {
		return proctable.ID{}
	}
	return host.process.ID
}

// Run has the plan carried out, and ends the cleaner. If began is false, the
// cleaner had died and nothing was run. If ctx ends, the cleaner goes on alone.
func (c *Cleaner) Run(ctx context.Context, ending cleanup.Ending) (outcome cleanup.Outcome, began bool) {
	socket := c.process.Socket()
	_ = socket.SetDeadline(time.Now().Add(Patience))
	if helper.Send(socket, &helper.CleanupNews{Over: true, Ending: ending}) != nil || helper.Receive(socket, &helper.Hello{}) != nil {
		c.Dismiss()
		return outcome, false
	}
	_ = socket.SetDeadline(time.Now().Add(c.timeout).Add(Patience))
	reported := wait.Go(func() {
		defer c.Dismiss()
		var report helper.CleanupReport
		if helper.Receive(socket, &report) != nil {
			report.Outcome = cleanup.Outcome{Failures: []string{"the clean-up may be unfinished: " + ErrFailed.Error()}}
		}
		c.outcome = report.Outcome
	})
	if wait.For(ctx, reported) != nil {
		return cleanup.Outcome{Failures: []string{"the clean-up is not done; " + helper.Cleaner + " goes on with it"}}, true
	}
	return c.outcome, true
}

// Dismiss ends the cleaner, and the plan with it.
func (c *Cleaner) Dismiss() { c.process.End() }
