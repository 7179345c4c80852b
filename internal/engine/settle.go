package engine

import (
	"context"
	"time"

	"github.com/goproctree/go-proctree/internal/early/stop"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/engine/busy"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// Settle gives the leftovers their time, or until ctx ends, and reports whether all have exited.
func (t *Tree) Settle(ctx context.Context) (empty bool) {
	_, canWait := t.backend.(driver.EmptyWaiter)
	s := stop.Settling{Exited: time.Now(), Grace: t.opts.grace(), Exact: t.opts.Settle, IfHolding: t.plan.OutputDelay}
	defer func() { t.settled = time.Since(s.Exited) }()
	for pause := s.First(); !t.emptiesWithin(ctx, pause); {
		if !canWait { // only a hold on the output then shows that there are any
			if t.plan.HoldsOutput == nil || !t.plan.HoldsOutput() {
				return false
			}
			_ = wait.Sleep(ctx, pause)
		}
		if ctx.Err() != nil {
			return false
		}
		wasWorking, look := len(t.working) > 0, t.look()
		if look.Working != wasWorking && look.Asked.IsZero() { // the host's death is no reason to stop them sooner
			t.ChangeFate(func(f *stop.Fate) { f.Working = s.Allowance(look) })
		}
		if pause = s.After(look); pause <= 0 {
			return false
		}
	}
	return true
}

// look sees what the leftovers are doing, as far as that matters.
func (t *Tree) look() (l stop.Look) {
	t.working, l.Holding = nil, t.plan.OutputDelay != 0 && t.plan.HoldsOutput()
	if !l.Holding && t.opts.Settle == 0 {
		var working []int
		pids, watch := t.pids(), t.watch // a look that hangs keeps its copy
		if wait.Run(lookLimit, func() { working = watch.Working(pids) }) {
			t.watch, t.working = watch, working
		}
		if t.graces.Load() > 0 {
			l.Asked, l.Answering = *t.graceBegan.Load(), busy.Interrupted(pids, t.opts.Foreground)
		}
	}
	l.At, l.Working = time.Now(), len(t.working) > 0
	return l
}

// ChangeFate changes what the host's death is to do to a started tree, and returns the new fate.
func (t *Tree) ChangeFate(change func(*stop.Fate)) stop.Fate {
	t.mu.Lock()
	defer t.mu.Unlock()
	if change(&t.fate); t.own != nil {
		t.own.SetFate(t.fate)
	}
	if t.cleanup != nil && t.cleanup.cleaner != nil {
		t.cleanup.cleaner.SetFate(t.fate)
	}
	return t.fate
}
