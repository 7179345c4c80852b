package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// Package proctree says when these are returned.
var (
	ErrLeftovers = errors.New("proctree: members outlasted the root")
	ErrCutShort  = errors.New("proctree: stopped a leftover that was still working")
)

// An Answer is what Wait has to report.
type Answer struct {
	Failed bool // the root is known to have exited with an error
	Exit   driver.Exit
	State  *os.ProcessState

	Cause error // why the tree was stopped: the context's error, a *Silence, or nil
	Err   error // all else that went wrong
}

// Wait waits until the tree is over and its output delivered, or under HoldLeftovers until the
// root has exited and its own output is.
func (t *Tree) Wait() (Answer, error) {
	if !t.Begun() {
		return Answer{}, ErrNotStarted
	}
	<-t.answered
	t.exitSeen.Store(true)
	return t.answer, nil
}

// WaitRoot is proctree.Cmd's, but does not count as seeing the exit.
func (t *Tree) WaitRoot(ctx context.Context) (driver.Exit, error) {
	if !t.started() {
		return driver.Exit{}, ErrNotStarted
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if t.opts.HoldLeftovers {
		if err := wait.For(ctx, t.answered); err != nil {
			return driver.Exit{}, err
		}
	}
	defer context.AfterFunc(t.over, cancel)()
	exit, err := t.backend.Wait(ctx)
	if t.over.Err() != nil {
		exit, err = t.result.Exit, t.rootErr
	}
	return exit, err
}

// Done is closed when the tree is over and its output delivered, or has failed to start.
func (t *Tree) Done() <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.doneLocked()
}

// Over is closed when a started tree is over, though its output may not be delivered yet.
func (t *Tree) Over() <-chan struct{} { return t.over.Done() }

func (t *Tree) doneLocked() chan struct{} {
	if t.done == nil {
		t.done = make(chan struct{})
	}
	return t.done
}

// Result is nil until Done is closed, and stays so if the tree did not start.
func (t *Tree) Result() *Result {
	if !wait.Closed(t.Done()) || !t.started() {
		return nil
	}
	t.exitSeen.Store(true)
	return &t.result
}

// NoteExitSeen records that the Cmd's user has been told how the root ended, as Wait and Result do.
func (t *Tree) NoteExitSeen() { t.exitSeen.Store(true) }

// ExitSeen reports whether that has happened.
func (t *Tree) ExitSeen() bool { return t.exitSeen.Load() }

// answerEarly is for a tree whose leftovers have all the time there is.
func (t *Tree) answerEarly(exit driver.Exit) {
	if delivered, err := t.Streams.CatchUp(t.interrupted); delivered {
		t.answer = Answer{Failed: !exit.Success(), Exit: exit, State: t.processState(exit), Err: err}
		close(t.answered)
	}
}

func (t *Tree) finish(answer Answer) {
	t.interrupt(errStop) // unregisters from the caller's context
	if !wait.Closed(t.answered) {
		t.answer = answer
		close(t.answered)
	}
	if t.done != t.answered {
		close(t.done)
	}
}

// interruption returns why the tree is being stopped, if Wait is to report it.
func (t *Tree) interruption() error {
	if silence, ok := errors.AsType[*Silence](context.Cause(t.interrupted)); ok {
		return silence
	}
	return contextError(t.ctx)
}

// cutShort reports unfinished work.
func (t *Tree) cutShort() error {
	switch r := &t.result; {
	case len(r.CutShort) > 0:
		return fmt.Errorf("%w, after %v: %s", ErrCutShort, t.settled.Truncate(time.Second), joinProcesses(r.CutShort))
	case r.Exit.Success() && (r.LimitHit == driver.LimitMemory || r.LimitHit != "" && r.SampledLimits):
		return fmt.Errorf("proctree: members were killed at the limit on %s", r.LimitHit)
	}
	return nil
}

func (t *Tree) leak() error {
	switch r := &t.result; {
	case !t.opts.FailOnLeftovers:
	case len(r.Leftovers) > 0:
		return fmt.Errorf("%w: %s", ErrLeftovers, joinProcesses(r.Leftovers))
	case len(r.Containers) > 0 && !r.Stopped:
		return fmt.Errorf("%w: container %s", ErrLeftovers, r.Containers[0])
	}
	return nil
}

// Join is errors.Join on one line. It returns a lone error as it is, so that
// type assertions on it work.
func Join(errs ...error) error {
	var joined error
	for _, err := range errs {
		switch {
		case err == nil:
		case joined == nil:
			joined = err
		default:
			joined = fmt.Errorf("%w: %w", joined, err)
		}
	}
	return joined
}

// contextError matches both ctx.Err() and its cause. It is nil while ctx lasts.
func contextError(ctx context.Context) error {
	err := ctx.Err()
	if err == nil {
		return nil
	}
	cause := context.Cause(ctx)
	if errors.Is(cause, err) {
		return cause
	}
	return Join(err, cause)
}
