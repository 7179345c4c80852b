package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/goproctree/go-proctree/internal/early/stop"
	"github.com/goproctree/go-proctree/internal/engine/program"
	"github.com/goproctree/go-proctree/internal/stream"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// A ladder takes a backend's tree down a [stop.Ladder].
type ladder struct {
	backend driver.Backend
	pid     int // the root's
	opts    *Options
	log     journal
	branch  program.Branch

	ownTerminal *stream.Terminal // nil unless the tree has one

	forced context.Context // ends when the tree is to be killed at once
	force  context.CancelFunc
}

func (l *ladder) init(opts *Options) {
	program.Keep(opts.Keep)
	l.opts, l.log.logger = opts, opts.Logger
	l.forced, l.force = context.WithCancel(context.Background())
}

// forceWith makes the end of ctx force the ladder, until callOff is called.
func (l *ladder) forceWith(ctx context.Context) (callOff func() bool) {
	if ctx.Err() != nil {
		l.force()
	}
	return context.AfterFunc(ctx, l.force)
}

// climb ends the tree, and records in r the step that did it, the killed and the survivors.
// asked says that a grace has begun elsewhere.
func (l *ladder) climb(asked bool, r *Result) (err error) {
	asked = asked || l.forced.Err() == nil
	rungs := stop.Ladder{Wait: l.dump(), Grace: l.opts.grace()}
	for rung, limit := rungs.Next(stop.Running); rung != stop.Kill && l.forced.Err() == nil; rung, limit = rungs.Next(rung) {
		if rung == stop.Wait && l.emptiesWithin(l.forced, limit) || rung == stop.Ask && l.ask(limit) {
			r.EndedBy = StepTerminate
			return nil
		}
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

// dump sends DumpSignal, if there is one, and returns how long the members get for it.
func (l *ladder) dump() time.Duration {
	signaler, ok := l.backend.(driver.Signaler)
	if !ok || l.opts.DumpSignal == nil || l.forced.Err() != nil {
		return 0
	}
	l.log.Debug("asking the tree for its stacks", "pid", l.pid)
	_ = signaler.Signal(l.opts.DumpSignal) // the kill reports a member that may not be signalled
	return stop.DumpTime
}

// ask sends the request to exit, and reports whether that ended the tree.
func (l *ladder) ask(grace time.Duration) bool {
	l.log.Debug("asking the tree to exit", "pid", l.pid, "grace", grace)
	ctx, cancel := context.WithTimeout(l.forced, grace)
	defer cancel()
	err := l.backend.Terminate(ctx)
	if err != nil {
		l.log.Debug("the request did not end the tree", "pid", l.pid, "reason", rootCause(err))
	}
	return err == nil
}

func (l *ladder) kill() (survivors []Process, err error) {
	l.log.Info("killing the tree", "pid", l.pid)
	if l.ownTerminal != nil {
		l.ownTerminal.Stopping(true)
	}
	ctx, cancel := context.WithTimeout(context.Background(), stop.KillTime)
	defer cancel()
	if err = l.backend.Kill(ctx); err == nil {
		return nil, nil
	}
	survivors = l.members()
	if errors.Is(err, context.DeadlineExceeded) {
		// On a busy machine, finding the members can take all of the time.
		if len(survivors) == 0 && l.backend.Kill(ctx) == nil {
			return nil, nil
		}
		// The deadline is ours, and must not pass for the caller's.
		err = fmt.Errorf("still there %v after the kill", stop.KillTime)
	}
	l.log.Error("the kill failed", "pid", l.pid, "survivors", l.log.names(survivors), "reason", rootCause(err))
	if len(survivors) == 0 {
		return nil, fmt.Errorf("proctree: killing the tree: %w", err)
	}
	return survivors, fmt.Errorf("proctree: survivors %s: %w", joinProcesses(survivors), err)
}

// Empties reports whether the tree empties unprompted before ctx ends. It is false at once if
// the backend cannot tell.
func (l *ladder) Empties(ctx context.Context) bool {
	waiter, ok := l.backend.(driver.EmptyWaiter)
	return ok && waiter.WaitEmpty(ctx) == nil
}

func (l *ladder) emptiesWithin(ctx context.Context, limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return l.Empties(ctx)
}

func (l *ladder) members() []Process { return Describe(l.pids()) }

func (l *ladder) pids() []int {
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

func (l *ladder) spared() []Process {
	if sparer, ok := l.backend.(driver.Sparer); ok {
		return Describe(sparer.Spared())
	}
	return nil
}
