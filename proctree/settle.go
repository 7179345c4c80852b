package proctree

import (
	"context"
	"fmt"
	"time"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/early/fate"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/proctree/internal/busy"
)

const (
	// workCheck is how often leftovers are looked at, to see whether they are working.
	workCheck = 100 * time.Millisecond

	// lookPatience bounds one look, which can hang on a dead mount.
	lookPatience = 5 * time.Second
)

// settle reports whether the rest of the tree exited by itself in time. Held
// leftovers have all the time there is, so Wait does not wait for them.
func (t *tree) settle(exit Exit) bool {
	exited := time.Now()
	switch {
	case t.dropIn != nil:
		settled := t.dropIn.Settle(t.interrupted, exit, func() bool { return t.opts.Settle == 0 && t.stillWorking(exited) })
		if settled == backend.LetGo {
			t.interrupt(errRelease)
		}
		return settled == backend.Emptied
	case t.opts.HoldLeftovers:
		if t.streams.catchUp(t.interrupted) {
			t.answer(join(t.exitError(exit, nil), t.streams.copyError()))
		}
		return t.ladder().awaitEmpty(t.interrupted)
	case t.opts.Settle != 0:
		return t.emptiesWithin(t.opts.Settle)
	}
	for !t.emptiesWithin(workCheck) {
		if t.interrupted.Err() != nil || !t.stillWorking(exited) && time.Since(exited) >= DefaultSettle {
			return false
		}
	}
	return true
}

func (t *tree) emptiesWithin(limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(t.interrupted, limit)
	defer cancel()
	return t.ladder().awaitEmpty(ctx)
}

// stillWorking reports whether the leftovers of a root that exited at the given time are
// to be waited for. If their time is up, it records them as cut short.
//
// After BeginGrace a leftover may also be cleaning up, and a request would be its second.
// The wait then ends halfway through the grace, so that all are asked before the kill.
func (t *tree) stillWorking(exited time.Time) bool {
	pids := t.ladder().pids()
	var working []int
	watch := t.watch // a look that hangs keeps its copy
	if !wait.Run(lookPatience, func() { working = watch.Working(pids) }) {
		return false
	}
	t.watch = watch
	if t.graces.Load() > 0 {
		return time.Since(*t.graceBegan.Load()) < t.opts.grace()/2 && (len(working) > 0 || busy.Interrupted(pids, t.opts.Foreground))
	}
	left := fate.MaxWorking - time.Since(exited)
	if len(working) == 0 {
		left = 0
	}
	if fated, ok := t.backend.(backend.Fated); ok && t.dropIn == nil && t.lingers != (left > 0) {
		t.lingers = left > 0
		fated.SetFate(fate.Fate{Working: left})
	}
	if left <= 0 && !t.opts.KeepLeftovers {
		t.result.CutShort = describeAll(working)
	}
	return left > 0
}

// cutShort is the part of Wait's error that concerns unfinished work.
func (t *tree) cutShort() error {
	switch r := &t.result; {
	case len(r.CutShort) > 0:
		return fmt.Errorf("%w, after %v: %s", ErrCutShort, fate.MaxWorking, joinProcesses(r.CutShort))
	case r.Exit.Success() && (r.LimitHit == LimitMemory || r.LimitHit != "" && r.SampledLimits):
		return fmt.Errorf("proctree: members were killed at the limit on %s", r.LimitHit)
	}
	return nil
}
