package exec

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/goproctree/go-proctree/internal/early/stop"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// lookInterval is how often a tree that is not being waited for looks whether its output is
// still read. It is also how long it waits for Wait before it is first scanned.
const lookInterval = 50 * time.Millisecond

// outlastRoot is the second stage of the tree's life. It reports whether the tree has emptied.
func (t *tree) outlastRoot(exit driver.Exit) (empty bool) {
	if t.sharesJob && diedOfJobSignal(exit) && !t.signalled.Load() && t.ctx.Err() == nil && !t.run.Empties(wait.Ended) {
		yieldToJobSignal()
	}
	close(t.exited)
	if terminal := t.streams.Terminal; terminal != nil && !t.settles && t.ctx.Err() == nil {
		terminal.End() // its reader calls Wait only then, and a leftover may stay for good
	}
	if t.waiting.Load() && !t.settles && !t.streams.Copying() && t.callOff() {
		t.run.LetGoNext() // as Wait is about to
		return false
	}

	interrupted := t.run.Interrupted()
	uncancelled, cancel := context.WithCancel(interrupted)
	defer cancel()
	defer context.AfterFunc(t.ctx, cancel)()
	outlast := t.keepLeftovers
	if t.settles {
		outlast = t.settleLeftovers
	}
	if empty = outlast(uncancelled); !empty && t.ctx.Err() != nil { // after a Cancel they have their time, until its kill
		if empty = t.run.Empties(interrupted); !empty {
			<-interrupted.Done()
		}
	}
	return empty
}

// keepLeftovers does nothing for a command that is being waited for. Any other may
// never be, so it lets the leftovers outlive the host, and looks now and then for their end.
func (t *tree) keepLeftovers(ctx context.Context) (empty bool) {
	read, pause := true, time.Millisecond
	for slept, nextScan := time.Duration(0), lookInterval; !t.waiting.Load(); slept += pause {
		if read && !t.streams.BeingRead() {
			t.run.ChangeFate(func(f *stop.Fate) { f.Outlives = t.ctx.Err() == nil })
			if read = false; t.cmd.KeepLeftovers {
				t.run.Disown()
			}
		}
		if slept >= nextScan {
			if t.run.Empties(wait.Ended) {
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

// settleLeftovers also notes whether the stop that follows will cut the output short.
func (t *tree) settleLeftovers(ctx context.Context) (empty bool) {
	if empty = t.run.Settle(ctx); !empty && ctx.Err() == nil && t.leftoverHoldsOutput() {
		t.cutOutput.Store(true)
	}
	return empty
}

func (t *tree) leftoverHoldsOutput() bool {
	leftovers, _ := t.run.Members() // the stop reports a failure
	return t.outputHeld(leftovers)
}

// noteOutputs records the root's files that may have to be looked for among the leftovers.
// A tree that settles must not cut off one of the caller's in silence. Any other ends only
// those who hold a pipe that is being copied.
func (t *tree) noteOutputs(files []*os.File) {
	for i, f := range files {
		copied := t.streams.Copies(f)
		callers := i > 0 && f != nil && !copied && f.Name() != os.DevNull
		if t.settles && callers && !t.cmd.KeepLeftovers || !t.settles && copied && t.waitDelay != 0 {
			t.outputs = append(t.outputs, identify(f))
		}
	}
}

func (t *tree) holdsOutput(m engine.Process) bool {
	return slices.ContainsFunc(t.outputs, func(f openFile) bool { return f.mayBeHeldBy(m.Pid) })
}

// outputHeld reports whether ending the tree now may cut its output short.
func (t *tree) outputHeld(leftovers []engine.Process) bool {
	return t.streams.CopyHeld() || len(leftovers) > 0 && t.streams.PipeHeld() || t.settles && slices.ContainsFunc(leftovers, t.holdsOutput)
}

// killHolders kills the leftovers that hold the output, with their descendants. Where
// they cannot be told from the others, or keep being replaced, it kills all.
func (t *tree) killHolders() {
	const maxRounds = 8
	for range maxRounds {
		members, err := t.run.Members()
		holders := slices.DeleteFunc(slices.Clone(members), func(m engine.Process) bool { return !t.holdsOutput(m) })
		if !t.streams.CopyHeld() || err == nil && len(holders) == 0 {
			return
		}
		if len(holders) == len(members) {
			break
		}
		for _, m := range holders {
			_ = t.run.StopMember(wait.Ended, m.Pid) // the next round finds one that has survived
		}
	}
	_ = t.cmd.Kill() // Wait reports survivors
}
