package exec

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/early/fate"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/proctree/driver"
)

var errReleased = errors.New("os: process already released")

// A tree gives a proctree.Cmd the manners of an os.Process. Its life has three stages:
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
	cmd       *proctree.Cmd
	supervise func() // sees cmd to its end
	backend   driver.Backend
	root      *os.Process
	streams   *streams
	files     []*os.File      // as the caller gave them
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
	waited    atomic.Bool // and has returned
	released  atomic.Bool
	cutOutput atomic.Bool // a leftover that held the output was stopped or let go

	mu   sync.Mutex
	fate fate.Fate
}

// changeFate tells the backend what the host's death is to do from now on.
func (t *tree) changeFate(change func(*fate.Fate)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.fate)
	if fated, ok := t.backend.(backend.Fated); ok {
		fated.SetFate(t.fate)
	}
}

// allow gives members that Cancel has asked to exit their time, even if the host dies.
func (t *tree) allow(delay time.Duration) {
	t.changeFate(func(f *fate.Fate) { f.Outlives, f.Linger = false, delay })
}

func (t *tree) Kill() error {
	switch {
	case t.released.Load():
		return errReleased
	case t.waited.Load():
		return os.ErrProcessDone
	}
	defer t.markEnded()
	if !t.rootExited() {
		return t.cmd.Kill()
	}
	// The root's status will not show the kill.
	leftovers, _ := t.cmd.Members() // the kill reports a failure
	if t.outputHeld(leftovers) {
		t.cutOutput.Store(true)
	} else if len(leftovers) == 0 && t.waiting.Load() {
		return firstError(t.cmd.Kill(), os.ErrProcessDone) // as under os/exec, Wait then succeeds
	}
	return t.cmd.Kill()
}

func (t *tree) Signal(sig os.Signal) error {
	if sig == os.Kill || t.released.Load() {
		return t.Kill()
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

// rootExited asks the system, which may know before the second stage has begun.
func (t *tree) rootExited() bool {
	return wait.Closed(t.exited) || errors.Is(t.cmd.SignalRoot(nullSignal), os.ErrProcessDone)
}

// awaitRoot returns at the end of the first stage.
func (t *tree) awaitRoot() {
	t.waiting.Store(true)
	select {
	case <-t.exited:
	case <-t.cmd.Done():
	}
}

// awaitOutput waits for the root and then for the copying. It reports whether
// WaitDelay has cut that short.
func (t *tree) awaitOutput() (cut bool) {
	t.awaitRoot()
	if t.released.Load() || t.streams.copyNothing() {
		return false
	}
	go func() { // a process outside the tree may hold a pipe
		<-t.cmd.Done()
		if step := t.cmd.Result().EndedBy; t.settles || step == proctree.StepTerminate || step == proctree.StepKill {
			t.markEnded()
		}
	}()
	if t.settles { // which sees to WaitDelay
		return t.streams.await(t.ended, 0)
	}
	if cut = t.streams.await(t.ended, t.waitDelay); cut && !t.cmd.KeepLeftovers {
		t.killHolders()
	}
	return cut
}

func (t *tree) Wait() (state *os.ProcessState, err error) {
	if t.released.Load() {
		return nil, syscall.EINVAL
	}
	early := t.traced && t.ownChild
	if early {
		if state, err = t.root.Wait(); err != nil || stopped(state) {
			return state, err
		}
	}
	t.awaitRoot()
	if !t.settles && t.callOff() {
		_ = t.cmd.Release() // trouble reports a failure
	}
	failure := t.cmd.Wait()
	switch again := t.waited.Swap(true); {
	case early:
		return state, nil
	case t.ownChild && (wait.Closed(t.exited) || !t.cmd.Result().Exit.Unknown):
		return t.root.Wait()
	case again:
		return nil, os.NewSyscallError("wait", errNoChild)
	case t.ownChild: // it survived a kill, or was released
		go t.root.Wait() //nolint:errcheck // only so that it leaves no zombie
	default:
		_ = t.root.Release()
		if state = t.cmd.Result().ProcessState; state != nil {
			return state, nil
		}
	}
	return nil, failure
}

// trouble returns what went wrong with a tree that is over, but for the root's exit
// status. A nil tree has none.
func (t *tree) trouble() error {
	if t == nil || !wait.Closed(t.cmd.Done()) {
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
	return errors.Join(t.cmd.Release(), t.root.Release())
}

func (t *tree) WithHandle(f func(handle uintptr)) error {
	if !t.ownChild && !t.released.Load() && t.rootExited() { // it may have gone before the handle was opened
		return os.ErrProcessDone
	}
	return t.root.WithHandle(f)
}
