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

// The methods in this file may be called from any goroutine. Those of proctree.Cmd say what they do.

// Stop interrupts the tree, and waits for it to be over. The end of ctx forces it.
func (t *Tree) Stop(ctx context.Context) error {
	if !t.started() {
		return ErrNotStarted
	}
	defer t.forceWith(ctx)()
	return t.end(errStop)
}

// Release lets the members go, and lists the leftovers among them.
func (t *Tree) Release() error { return t.releaseFor(errRelease) }

// LetGo is Release without the list, which would cost a short command a scan.
func (t *Tree) LetGo() error { return t.releaseFor(errLetGo) }

// LetGoNext is LetGo for the goroutine that supervises the tree, which calls End next.
func (t *Tree) LetGoNext() { t.interrupt(errLetGo) }

// Disown exempts a started tree from proctree.NoOrphans, as Release and KeepLeftovers do. LetGo
// alone does not.
func (t *Tree) Disown() { t.branch.Disown(t.pids) }

func (t *Tree) releaseFor(cause error) error {
	switch _, err := As[driver.Releaser](t, "release a tree"); {
	case errors.Is(err, os.ErrProcessDone):
		return nil
	case err != nil:
		return err
	}
	return t.end(cause)
}

func (t *Tree) end(cause error) error {
	t.interrupt(cause)
	<-t.over.Done()
	wait.AtMost(callerLimit, t.done)
	return t.stopErr
}

// Interrupted ends when a started tree is to be stopped or released.
func (t *Tree) Interrupted() context.Context { return t.interrupted }

// BeginGrace starts the rung of asking, for a request that someone else has made.
func (t *Tree) BeginGrace() (callOff func()) {
	if !t.started() {
		return func() {}
	}
	t.beginGrace()
	timer := time.AfterFunc(t.opts.grace(), t.killSoon)
	context.AfterFunc(t.over, func() { timer.Stop() })
	return func() {
		if timer.Stop() {
			t.graces.Add(-1)
		}
	}
}

// killSoon is a Kill that does not wait.
func (t *Tree) killSoon() {
	t.force()
	t.interrupt(errStop)
}

// InGrace reports whether the tree has been asked to exit, or is over.
func (t *Tree) InGrace() bool { return t.started() && t.inGrace() }

// Signal sends sig to every member.
func (t *Tree) Signal(sig os.Signal) error {
	s, err := As[driver.Signaler](t, "send signals")
	if err != nil {
		return err
	}
	return s.Signal(sig)
}

// SignalRoot sends sig to the root alone.
func (t *Tree) SignalRoot(sig os.Signal) error {
	switch s, err := As[driver.Signaler](t, "send signals"); {
	case err != nil:
		return err
	case t.led != nil:
		return t.led.signal(sig)
	default:
		return s.SignalRoot(sig)
	}
}

// Members lists the living members, oldest first.
func (t *Tree) Members() ([]Process, error) {
	switch lister, err := As[driver.Lister](t, "list members"); {
	case errors.Is(err, os.ErrProcessDone):
		return nil, nil
	case err != nil:
		return nil, err
	default:
		pids, err := lister.Members()
		return Describe(pids), err
	}
}

// Usage returns what the tree has consumed so far, and once it is over, in all.
func (t *Tree) Usage() (driver.Usage, error) {
	if !t.started() {
		return driver.Usage{}, ErrNotStarted
	}
	t.meter.RLock()
	defer t.meter.RUnlock()
	if t.over.Err() != nil {
		return t.result.Usage, nil
	}
	if meter, ok := t.backend.(driver.Meter); ok {
		return meter.Usage()
	}
	return driver.Usage{}, nil
}

// As returns the backend of a running tree as the optional interface T, which it needs for action.
func As[T any](t *Tree, action string) (able T, err error) {
	switch {
	case !t.started():
		return able, ErrNotStarted
	case t.over.Err() != nil:
		return able, os.ErrProcessDone
	}
	able, ok := t.backend.(T)
	if !ok {
		return able, fmt.Errorf("proctree: backend %s cannot %s: %w", t.result.Backend, action, errors.ErrUnsupported)
	}
	return able, nil
}
