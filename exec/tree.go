package exec

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/early/stop"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/internal/stream"
	"github.com/goproctree/go-proctree/proctree"
)

var errReleased = errors.New("os: process already released")

// A tree gives the engine's the manners of an os.Process. Its life has three stages:
//
//  1. The root runs. Kill, the context and the host's death end the tree.
//  2. The root has exited, and is not reaped. Kill and the context still end the tree,
//     and so does the host's death while the output is being read. See leftovers.go.
//  3. Wait has seen the output end. It lets go of what remains, and reaps the root.
//
// After a Cancel, or if the tree settles, Wait lets go of nothing, but waits for the
// tree to be over.
type tree struct {
	// These are fixed once Start has returned.
	run       *engine.Tree
	cmd       *proctree.Cmd // the same tree, as the caller sees it
	root      *os.Process
	streams   *stream.Set
	outputs   []openFile      // by which to know a leftover that holds the output
	ctx       context.Context // whose end leads to a kill
	callOff   func() bool     // keeps it from that, or reports that it is too late
	waitDelay time.Duration
	ownChild  bool // root is the host's to reap
	settles   bool // leftovers are stopped
	sharesJob bool // the root is in the host's process group
	traced    bool // Wait also returns when the root stops for its tracer

	exited    chan struct{}   // closed on reaching the second stage
	ended     context.Context // ends when no more output is to be waited for
	markEnded context.CancelFunc

	signalled atomic.Bool // the caller has signalled the root
	waiting   atomic.Bool // Wait has been called
	waited    atomic.Bool // and has come to the reaping
	released  atomic.Bool
	cutOutput atomic.Bool // a leftover that held the output was stopped or let go
}

// supervise sees the tree to its end.
func (t *tree) supervise() {
	exit, exited := t.run.AwaitRoot()
	t.run.End(exited && t.outlastRoot(exit))
}

// allow gives members that Cancel has asked to exit their time, even if the host dies.
func (t *tree) allow(delay time.Duration) {
	t.run.ChangeFate(func(f *stop.Fate) { f.Outlives, f.Allowed = false, delay })
}

func (t *tree) Kill() error {
	switch {
	case t.released.Load():
		return errReleased
	case t.waited.Load() && wait.Closed(t.run.Done()):
		return os.ErrProcessDone
	}
	defer t.markEnded()
	if !t.rootExited() {
		return t.cmd.Kill()
	}
	// The root's status will not show the kill.
	leftovers, _ := t.run.Members() // the kill reports a failure
	cut := t.outputHeld(leftovers)
	t.cutOutput.CompareAndSwap(false, cut)
	err := t.cmd.Kill()
	if err == nil && t.waiting.Load() && (len(leftovers) == 0 && !cut || t.endedBy(engine.StepRelease)) {
		return os.ErrProcessDone // there was nothing to kill, or Wait has just let it go
	}
	return err
}

func (t *tree) Signal(sig os.Signal) error {
	switch {
	case sig == os.Kill || t.released.Load():
		return t.Kill()
	case t.waiting.Load() && wait.Closed(t.exited): // os/exec would have reaped it
		return os.ErrProcessDone
	}
	t.signalled.Store(true)
	if t.ownChild {
		return t.root.Signal(sig)
	}
	err := t.cmd.SignalRoot(sig)
	if errors.Is(err, os.ErrProcessDone) && !t.waiting.Load() {
		return nil // a process that nobody has waited for still takes signals
	}
	return err
}

// endedBy is false of a tree that is not over.
func (t *tree) endedBy(steps ...engine.Step) bool {
	result := t.run.Result()
	return result != nil && slices.Contains(steps, result.EndedBy)
}

// onlyCopying reports whether all that Wait still waits for is a slow writer.
func (t *tree) onlyCopying() bool {
	if !t.waiting.Load() || !wait.Closed(t.exited) || !t.streams.Copying() || t.streams.CopyHeld() {
		return false
	}
	leftovers, err := t.run.Members()
	return err == nil && len(leftovers) == 0
}

// rootExited asks the system, which may know before the second stage has begun.
func (t *tree) rootExited() bool {
	return wait.Closed(t.exited) || errors.Is(t.cmd.SignalRoot(backend.NullSignal), os.ErrProcessDone)
}

// awaitRoot waits out the first stage. It reports false if the tree is over and the root
// may still run, having been released or survived a kill.
func (t *tree) awaitRoot() (exited bool) {
	t.waiting.Store(true)
	select {
	case <-t.exited:
		return true
	case <-t.run.Done():
		return wait.Closed(t.exited) || !t.run.Result().Exit.Unknown
	}
}

// awaitOutput waits out the second stage. It reports whether WaitDelay has cut that short.
func (t *tree) awaitOutput() (cut bool) {
	defer t.finish()
	if !t.streams.Copying() {
		return false
	}
	go func() { // a process outside the tree may hold a pipe
		if <-t.run.Done(); t.settles || t.endedBy(engine.StepTerminate, engine.StepKill) {
			t.markEnded()
		}
	}()
	if t.settles { // which sees to WaitDelay
		return t.streams.Await(t.ended, 0)
	}
	if cut = t.streams.Await(t.ended, t.waitDelay); cut && !t.cmd.KeepLeftovers {
		t.killHolders()
	}
	return cut
}

// finish lets go of what remains, unless that is being ended, and waits until the tree is over.
func (t *tree) finish() {
	if !t.settles && t.callOff() {
		_ = t.run.LetGo() // trouble reports a failure
	}
	<-t.run.Done()
}

func (t *tree) Wait() (state *os.ProcessState, err error) {
	if t.released.Load() && !t.waiting.Load() {
		return nil, syscall.EINVAL
	}
	if t.traced && t.ownChild {
		if state, err = t.root.Wait(); err != nil || stopped(state) {
			return state, err
		}
	}
	// A Cancel may be the caller, and the members' time begins only when that has returned.
	if t.awaitRoot(); t.ctx.Err() == nil || t.traced || !t.ownChild || t.callOff() {
		t.finish()
	}
	switch again := t.waited.Swap(true); {
	case state != nil:
		return state, nil
	case t.ownChild:
		return t.root.Wait()
	case again:
		return nil, os.NewSyscallError("wait", errNoChild)
	}
	_ = t.root.Release()
	if state = t.run.Result().ProcessState; state == nil {
		return nil, t.cmd.Wait()
	}
	return state, nil
}

// trouble returns what went wrong with a tree that is over, but for the root's exit
// status. A nil tree has none, and nor has a released one.
func (t *tree) trouble() error {
	if t == nil || !wait.Closed(t.run.Done()) || t.endedBy(engine.StepRelease) && t.run.Result().Exit.Unknown {
		return nil
	}
	err := t.cmd.Wait()
	if exit, only := err.(*proctree.ExitError); only { //nolint:errorlint // a wrapped one comes with another failure
		return exit.Unwrap()
	}
	return err
}

func (t *tree) Release() error {
	t.released.Store(true)
	if !t.waiting.Load() { // or else Wait needs it, and frees it
		_ = t.root.Release()
	}
	t.run.Disown()
	return t.run.LetGo()
}

func (t *tree) WithHandle(f func(handle uintptr)) error {
	if !t.ownChild && !t.released.Load() && t.rootExited() { // it may have gone before the handle was opened
		return os.ErrProcessDone
	}
	return t.root.WithHandle(f)
}
