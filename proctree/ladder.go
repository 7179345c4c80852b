package proctree

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/goproctree/go-proctree/proctree/driver"
)

const (
	// killPatience bounds the wait for killed members. One that is still there
	// after it is stuck in the kernel. It leaves time to release the tree within
	// the ten seconds that Stop promises.
	killPatience = 8 * time.Second

	// dumpPatience is how long members get to write their stacks.
	dumpPatience = time.Second
)

// A ladder ends a tree: it asks, waits, and kills.
type ladder struct {
	backend Backend
	pid     int // the root's, for the log
	opts    *Options
	log     *journal
}

// climb ends the tree, and records in r the step that did it, the killed and the survivors.
// The end of forced skips to the kill. asked says that a grace has begun elsewhere.
func (l ladder) climb(forced context.Context, asked bool, r *Result) (err error) {
	asked = asked || forced.Err() == nil
	if forced.Err() == nil && l.dump(forced) || forced.Err() == nil && l.ask(forced) {
		r.EndedBy = StepTerminate
		return nil
	}
	if r.EndedBy = StepKill; asked {
		r.Killed = l.members()
	}
	r.Survivors, err = l.kill()
	r.Killed = slices.DeleteFunc(r.Killed, func(p Process) bool {
		return slices.ContainsFunc(r.Survivors, func(s Process) bool { return s.Pid == p.Pid })
	})
	return err
}

// dump sends DumpSignal, and reports whether that ended the tree.
func (l ladder) dump(forced context.Context) bool {
	signaler, ok := l.backend.(driver.Signaler)
	if !ok || l.opts.DumpSignal == nil {
		return false
	}
	l.log.Debug("asking the tree for its stacks", "pid", l.pid)
	_ = signaler.Signal(l.opts.DumpSignal) // the kill reports a member that may not be signalled
	ctx, cancel := context.WithTimeout(forced, dumpPatience)
	defer cancel()
	return l.awaitEmpty(ctx)
}

// ask sends the request to exit, and reports whether that ended the tree.
func (l ladder) ask(forced context.Context) bool {
	grace := l.opts.grace()
	if grace == 0 {
		return false
	}
	l.log.Debug("asking the tree to exit", "pid", l.pid, "grace", grace)
	ctx, cancel := context.WithTimeout(forced, grace)
	defer cancel()
	err := l.backend.Terminate(ctx)
	if err != nil {
		l.log.Debug("the request did not end the tree", "pid", l.pid, "reason", rootCause(err))
	}
	return err == nil
}

func (l ladder) kill() (survivors []Process, err error) {
	l.log.Info("killing the tree", "pid", l.pid)
	ctx, cancel := context.WithTimeout(context.Background(), killPatience)
	defer cancel()
	if err = l.backend.Kill(ctx); err == nil {
		return nil, nil
	}
	if errors.Is(err, context.DeadlineExceeded) {
		// The deadline is ours, and must not pass for the caller's.
		err = fmt.Errorf("still there %v after the kill", killPatience)
	}
	survivors = l.members()
	l.log.Error("the kill failed", "pid", l.pid, "survivors", l.log.names(survivors), "reason", rootCause(err))
	if len(survivors) == 0 {
		return nil, fmt.Errorf("proctree: killing the tree: %w", err)
	}
	return survivors, fmt.Errorf("proctree: survivors %s: %w", joinProcesses(survivors), err)
}

// awaitEmpty reports whether the tree emptied unprompted before ctx ended.
func (l ladder) awaitEmpty(ctx context.Context) bool {
	waiter, ok := l.backend.(driver.EmptyWaiter)
	return ok && waiter.WaitEmpty(ctx) == nil
}

func (l ladder) members() []Process { return describeAll(l.pids()) }

func (l ladder) pids() []int {
	lister, ok := l.backend.(driver.Lister)
	if !ok {
		return nil
	}
	pids, err := lister.Members()
	if err != nil {
		l.log.Warn("members could not be listed", "pid", l.pid, "reason", err)
	}
	return pids
}

func (l ladder) spared() []Process {
	if sparer, ok := l.backend.(driver.Sparer); ok {
		return describeAll(sparer.Spared())
	}
	return nil
}
