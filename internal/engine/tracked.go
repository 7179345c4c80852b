package engine

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/early/stop"
	"github.com/goproctree/go-proctree/internal/early/wait"
)

// A trackedTree gives the backend of a tracked command the manners of an attached tree's. Since a
// library may start any number of commands, it also closes itself once it is empty.
type trackedTree struct {
	backend.Adopter

	closed     context.Context
	markClosed context.CancelFunc
	closing    sync.Once
	closeErr   error
}

func newTrackedTree(b backend.Adopter) *trackedTree {
	t := &trackedTree{Adopter: b}
	t.closed, t.markClosed = context.WithCancel(context.Background())
	return t
}

// closeOnceEmpty looks at growing intervals once the root has exited: a daemon may stay for good.
func (t *trackedTree) closeOnceEmpty() {
	defer t.Close()
	_, err := t.Wait(t.closed)
	for pause := stop.LookInterval; err == nil && t.Adopter.WaitEmpty(wait.Ended) != nil; pause = min(2*pause, time.Minute) {
		err = wait.Sleep(t.closed, pause)
	}
}

func (*trackedTree) Check() error { return nil }

func (t *trackedTree) Members() ([]int, error) {
	if t.closed.Err() != nil {
		return nil, nil
	}
	return t.Adopter.Members()
}

func (t *trackedTree) Signal(sig os.Signal) error {
	switch pids, err := t.Members(); {
	case err != nil:
		return err
	case len(pids) == 0:
		return os.ErrProcessDone
	case sig == backend.NullSignal:
		return nil
	}
	return t.Adopter.Signal(sig)
}

func (t *trackedTree) WaitEmpty(ctx context.Context) error {
	return t.untilClosed(ctx, func(ctx context.Context) error {
		_, _ = t.Wait(ctx) // which needs no polling
		return t.Adopter.WaitEmpty(ctx)
	})
}

func (t *trackedTree) Terminate(ctx context.Context) error {
	return t.untilClosed(ctx, t.Adopter.Terminate)
}

func (t *trackedTree) Kill(ctx context.Context) error {
	if t.closed.Err() != nil {
		return nil
	}
	err := t.Adopter.Kill(ctx) // not broken off, as it may have paused some
	if err == nil {
		_ = t.Close()
	}
	return err
}

// untilClosed runs a step that returns nil once the tree is empty.
func (t *trackedTree) untilClosed(ctx context.Context, step func(context.Context) error) error {
	if t.closed.Err() != nil {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.closed, cancel)()
	if err := step(ctx); err != nil && t.closed.Err() == nil {
		return err
	}
	_ = t.Close() // the caller's own Close reports a failure
	return nil
}

// Close lets go of the members, if there are any.
func (t *trackedTree) Close() error {
	t.closing.Do(func() {
		t.markClosed()
		if t.closeErr = t.Release(); t.closeErr == nil {
			t.closeErr = t.Adopter.Close()
		}
	})
	return t.closeErr
}
