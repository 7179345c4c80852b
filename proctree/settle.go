package proctree

import (
	"context"
	"fmt"
	"time"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/early/fate"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/engine/busy"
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
	defer func() { t.waited = time.Since(exited) }()
	switch {
	case t.dropIn != nil:
		settled := t.dropIn.Settle(t.interrupted, exit, func() bool { return t.opts.Settle == 0 && t.awaitsWork(exited) })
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
	for idleSince := exited; !t.emptiesWithin(workCheck); {
		switch {
		case t.interrupted.Err() != nil:
			return false
		case t.awaitsWork(exited):
			idleSince = time.Now() // one that has done its work still has to exit
		case len(t.working) > 0, time.Since(idleSince) >= DefaultSettle:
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

// awaitsWork looks at the leftovers of a root that exited at the given time, and reports
// whether to go on waiting for them.
//
// After BeginGrace a leftover may also be cleaning up, and a request would be its second.
// The wait then ends halfway through the grace, so that all are asked before the kill.
func (t *tree) awaitsWork(exited time.Time) bool {
	pids, wasWorking := t.ladder().pids(), len(t.working) > 0
	t.lookAt(pids)
	working, left := len(t.working) > 0, fate.MaxWorking-time.Since(exited)
	if t.graces.Load() > 0 {
		return time.Since(*t.graceBegan.Load()) < t.opts.grace()/2 && (working || busy.Interrupted(pids, t.opts.Foreground))
	}
	if !working {
		left = 0
	}
	if fated, ok := t.backend.(backend.Fated); ok && t.dropIn == nil && working != wasWorking {
		fated.SetFate(fate.Fate{Working: left}) // the host's death is no reason to stop them sooner
	}
	return left > 0
}

// lookAt records which of the leftovers are working.
func (t *tree) lookAt(pids []int) {
	var working []int
	watch := t.watch // a look that hangs keeps its copy
	if t.working = nil; wait.Run(lookPatience, func() { working = watch.Working(pids) }) {
		t.watch, t.working = watch, working
	}
}

// cutShort is the part of Wait's error that concerns unfinished work.
func (t *tree) cutShort() error {
	switch r := &t.result; {
	case len(r.CutShort) > 0:
		return fmt.Errorf("%w, after %v: %s", ErrCutShort, t.waited.Truncate(time.Second), joinProcesses(r.CutShort))
	case r.Exit.Success() && (r.LimitHit == LimitMemory || r.LimitHit != "" && r.SampledLimits):
		return fmt.Errorf("proctree: members were killed at the limit on %s", r.LimitHit)
	}
	return nil
}
