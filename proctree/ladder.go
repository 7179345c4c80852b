package proctree

import (
	"context"
	"errors"
	"fmt"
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

// climb returns the step that ended the tree, or an error that names the
// survivors. The end of forced skips to the kill.
func (l ladder) climb(forced context.Context) (step Step, survivors []Process, err error) {
	if forced.Err() == nil && l.dump(forced) {
		return StepTerminate, nil, nil
	}
	if forced.Err() == nil && l.ask(forced) {
		return StepTerminate, nil, nil
	}
	survivors, err = l.kill()
	return StepKill, survivors, err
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

func (l ladder) members() []Process {
	lister, ok := l.backend.(driver.Lister)
	if !ok {
		return nil
	}
	pids, err := lister.Members()
	if err != nil {
		l.log.Warn("members could not be listed", "pid", l.pid, "reason", err)
	}
	return describeAll(pids)
}
