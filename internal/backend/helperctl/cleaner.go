//go:build unix

package helperctl

import (
	"cmp"
	"context"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/early/cleanup"
	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/stop"
	"github.com/goproctree/go-proctree/internal/early/wait"
)

// A Cleaner is the helper that holds one tree's clean-up.
type Cleaner struct {
	process *Process
	timeout time.Duration // of all its commands
	outcome cleanup.Outcome

	mu    sync.Mutex
	watch helper.Watch
}

// StartCleaner starts a cleaner in dir. From its return, the host's death sets
// off the plan.
func StartCleaner(ctx context.Context, plan *helper.CleanupPlan, watch helper.Watch, dir string) (*Cleaner, error) {
	attr := syscall.ProcAttr{Dir: dir, Files: GuardFiles(), Sys: &syscall.SysProcAttr{Setsid: true}}
	process, err := Start(ctx, helper.Cleaner, attr)
	if err != nil {
		return nil, err
	}
	if err := process.Exchange(ctx, func() error {
		return cmp.Or(helper.Send(process.Socket(), plan), helper.Send(process.Socket(), &watch))
	}); err != nil {
		process.Dismiss()
		return nil, err
	}
	c := &Cleaner{process: process, watch: watch}
	for _, command := range plan.Commands {
		c.timeout += command.Timeout
	}
	return c, nil
}

// Follow tells the cleaner by which processes to know that a dead host's tree
// is over.
func (c *Cleaner) Follow(rootPid int) {
	root, _ := proctable.System.Lookup(rootPid) // if it has gone, the cleaner sits out the grace
	c.update(func(w *helper.Watch) { w.Root = root.ID })
	if root.Parent != 0 && root.Parent != os.Getpid() {
		reaper, _ := proctable.System.Lookup(root.Parent)
		c.update(func(w *helper.Watch) { w.Members = []proctable.ID{reaper.ID} })
		return
	}
	host.mu.Lock()
	host.cleaners[c] = true
	host.mu.Unlock()
	c.followGuard()
}

// followGuard is called again whenever the guard is replaced.
func (c *Cleaner) followGuard() {
	c.update(func(w *helper.Watch) { w.Members = []proctable.ID{guardID()} })
}

// SetFate tells the cleaner what that helper has been told.
func (c *Cleaner) SetFate(f stop.Fate) { c.update(func(w *helper.Watch) { w.Fate = f }) }

func (c *Cleaner) update(change func(*helper.Watch)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.watch)
	c.process.Tell(&c.watch)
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
	_ = socket.SetDeadline(time.Now().Add(Timeout))
	if helper.Send(socket, &helper.End{Ending: ending}) != nil || helper.Receive(socket, &helper.Hello{}) != nil {
		c.Dismiss()
		return outcome, false
	}
	_ = socket.SetDeadline(time.Now().Add(c.timeout).Add(Timeout))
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
func (c *Cleaner) Dismiss() {
	host.mu.Lock()
	delete(host.cleaners, c)
	host.mu.Unlock()
	c.process.Dismiss()
}
