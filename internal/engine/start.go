package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/engine/busy"
	"github.com/goproctree/go-proctree/internal/engine/lookup"
	"github.com/goproctree/go-proctree/internal/printable/redact"
	"github.com/goproctree/go-proctree/internal/terminal"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// The errors for calls out of order.
var (
	ErrNotStarted = errors.New("proctree: not started")
	ErrStarted    = errors.New("proctree: already started")
)

// Start starts the command that resolve returns, and the copying of its streams. The end of ctx
// stops the tree. Unless Start fails, the caller goes on to supervise it. Other calls wait for a
// Start in progress.
func (t *Tree) Start(ctx context.Context, plan Plan, resolve func() (*driver.Spec, error)) error {
	if !t.claim(ctx, plan) {
		return ErrStarted
	}
	err := redact.Error(t.launch(resolve))
	close(t.ready)
	if err == nil {
		t.log.Debug("tree started", "pid", t.pid, "backend", t.result.Backend)
		if !plan.LeaveStreams {
			t.Streams.Start()
		}
		return nil
	}
	if !plan.LeaveStreams {
		t.Streams.Abort()
	}
	t.terminal.Restore(false)
	t.log.flush(ctx)
	t.finish(Answer{Err: err})
	return err
}

func (t *Tree) claim(ctx context.Context, plan Plan) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ready != nil {
		return false
	}
	t.ready, t.answered = make(chan struct{}), t.doneLocked()
	if plan.Options.HoldLeftovers {
		t.answered = make(chan struct{})
	}
	t.ctx, t.plan, t.fate, t.began = ctx, plan, plan.Fate, time.Now()
	t.init(&t.plan.Options)
	t.interrupted, t.interrupt = context.WithCancelCause(ctx)
	t.over, t.markOver = context.WithCancel(context.Background())
	return true
}

func (t *Tree) launch(resolve func() (*driver.Spec, error)) error {
	if err := Join(contextError(t.ctx), t.opts.validate()); err != nil {
		return err
	}
	spec, err := resolve()
	if err != nil {
		return err
	}
	if runtime.GOOS == "windows" && len(spec.Files) > 3 {
		return fmt.Errorf("proctree: ExtraFiles on Windows: %w", errors.ErrUnsupported)
	}
	for _, prepare := range t.Prepare {
		prepare(spec)
	}
	t.spec = driver.Spec{Args: spec.Args, Env: spec.Env, Dir: spec.Dir, SysProcAttr: spec.SysProcAttr}
	if err := lookup.Adapt(spec); err != nil {
		return err
	}
	spec.Env = t.branch.Begin(spec.Env)
	defer t.branch.Started()
	t.watch = busy.New(spec.Files)
	if t.ownTerminal = t.Streams.Terminal; t.ownTerminal != nil {
		if spec.SysProcAttr, err = t.ownTerminal.Attr(spec.SysProcAttr, t.opts.Drivers); err != nil {
			return err
		}
	}
	if sole, beside := t.ctx.Value(besideKey{}).(*backend.Sole); beside {
		t.Sole = sole
	} else if !t.plan.LeaveTerminal {
		t.terminal = terminal.Save(t.opts.Foreground, spec.SysProcAttr)
	}
	return t.chooseWithCleanup(spec)
}

// Begun reports whether Start has been called.
func (t *Tree) Begun() bool { return t.readiness() != nil }

func (t *Tree) readiness() <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.ready
}

// started waits for a start in progress, and reports whether there has been a good one.
func (t *Tree) started() bool {
	ready := t.readiness()
	if ready == nil {
		return false
	}
	<-ready
	return t.backend != nil
}

// Pid returns the root's id, or 0 if it was not started.
func (t *Tree) Pid() int {
	if !t.started() {
		return 0
	}
	return t.rootPid()
}

func (t *Tree) rootPid() int {
	if t.led != nil {
		return t.led.pid
	}
	return t.pid
}

// LeftRoot reports whether it is for the caller to reap the root of a started tree.
func (t *Tree) LeftRoot() bool { return t.leftRoot }

// Setting returns the root's Env, Dir and SysProcAttr, and the options, of a started tree.
func (t *Tree) Setting() (*driver.Spec, *Options) { return &t.spec, t.opts }

// Redactor hides the secrets that the root was given.
func (t *Tree) Redactor() *redact.Redactor {
	if !t.started() {
		return redact.New()
	}
	return redact.ForCommand(t.spec.Args, t.spec.Env)
}
