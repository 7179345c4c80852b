package exec

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/early/fate"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// lookInterval is how often a leftover's hold on the output is looked at. It is also how
// long a tree waits for Wait before it is first scanned.
const lookInterval = 50 * time.Millisecond

// Settle implements backend.DropIn. It is the second stage of the tree's life.
func (t *tree) Settle(ctx context.Context, exit driver.Exit, working func() bool) backend.Settled {
	if t.sharesJob && diedOfJobSignal(exit) && !t.signalled.Load() && t.ctx.Err() == nil && !t.empties(wait.Ended) {
		yieldToJobSignal()
	}
	close(t.exited)
	if t.waiting.Load() && !t.settles && t.streams.copyNothing() && t.callOff() {
		return backend.LetGo // as Wait is about to
	}

	uncancelled, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.ctx, cancel)()
	outlast := t.keepLeftovers
	if t.settles {
		outlast = func(ctx context.Context) bool { return t.settleLeftovers(ctx, working) }
	}
	// After a Cancel the members have their time, and then a kill ends ctx.
	if outlast(uncancelled) || t.ctx.Err() != nil && ctx.Err() == nil && t.empties(ctx) {
		return backend.Emptied
	}
	return backend.Remaining
}

// keepLeftovers does nothing for a command that is being waited for. Any other may
// never be, so it lets the leftovers outlive the host, and looks now and then for their end.
func (t *tree) keepLeftovers(ctx context.Context) (empty bool) {
	read, pause := true, time.Millisecond
	for slept, nextScan := time.Duration(0), lookInterval; !t.waiting.Load(); slept += pause {
		if read && !t.streams.beingRead() {
			t.changeFate(func(f *fate.Fate) { f.Outlives = t.ctx.Err() == nil })
			read = false
		}
		if slept >= nextScan {
			if t.empties(wait.Ended) {
				return true
			}
			nextScan = slept + min(slept, time.Minute)
		}
		if pause = min(2*pause, lookInterval); !read {
			pause = nextScan - slept
		}
		if wait.Sleep(ctx, pause) != nil {
			break
		}
	}
	<-ctx.Done()
	return false
}

// settleLeftovers gives them Settle, or WaitDelay if that is set and they hold the output.
func (t *tree) settleLeftovers(ctx context.Context, working func() bool) (empty bool) {
	settle := cmp.Or(t.cmd.Settle, proctree.DefaultSettle)
	ifHeld, began := cmp.Or(t.waitDelay, settle), time.Now()
	for pause := min(settle, ifHeld); !t.emptiesWithin(ctx, pause); {
		if ctx.Err() != nil {
			return false
		}
		leftovers, _ := t.cmd.Members() // the stop reports a failure
		held, limit := t.outputHeld(leftovers), settle
		if held {
			limit = ifHeld
		}
		if pause = min(limit-time.Since(began), lookInterval); pause <= 0 && (!held || t.waitDelay == 0) && working() {
			pause = lookInterval
		} else if pause <= 0 {
			t.cutOutput.CompareAndSwap(false, held)
			return false
		}
	}
	return true
}

func (t *tree) empties(ctx context.Context) bool {
	waiter, ok := t.backend.(driver.EmptyWaiter)
	if !ok {
		<-ctx.Done()
	}
	return ok && waiter.WaitEmpty(ctx) == nil
}

func (t *tree) emptiesWithin(ctx context.Context, limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return t.empties(ctx)
}

// noteOutputs records the root's files that may have to be looked for among the leftovers.
// A tree that settles must not cut off one of the caller's in silence. Any other ends only
// those who hold a pipe that is being copied.
func (t *tree) noteOutputs(roots []*os.File) {
	for i, f := range t.files {
		copied := t.streams.copies(f)
		callers := i > 0 && f != nil && !copied && f.Name() != os.DevNull
		if t.settles && callers && !t.cmd.KeepLeftovers || !t.settles && copied && t.waitDelay != 0 {
			t.outputs = append(t.outputs, identify(roots[i])) // under IdleTimeout, a pipe that leads to f
		}
	}
}

func (t *tree) holdsOutput(m proctree.Process) bool {
	return slices.ContainsFunc(t.outputs, func(f openFile) bool { return f.mayBeHeldBy(m.Pid) })
}

// outputHeld reports whether ending the tree now may cut its output short.
func (t *tree) outputHeld(leftovers []proctree.Process) bool {
	return t.streams.copyHeld() || len(leftovers) > 0 && t.streams.pipeHeld() || t.settles && slices.ContainsFunc(leftovers, t.holdsOutput)
}

// killHolders kills the leftovers that hold the output, with their descendants. Where
// they cannot be told from the others, or keep being replaced, it kills all.
func (t *tree) killHolders() {
	const maxRounds = 8
	for range maxRounds {
		members, err := t.cmd.Members()
		holders := slices.DeleteFunc(slices.Clone(members), func(m proctree.Process) bool { return !t.holdsOutput(m) })
		if !t.streams.copyHeld() || err == nil && len(holders) == 0 {
			return
		}
		if len(holders) == len(members) {
			break
		}
		for _, m := range holders {
			_ = t.cmd.StopMember(wait.Ended, m.Pid) // the next round finds one that has survived
		}
	}
	_ = t.cmd.Kill() // Wait reports survivors
}
