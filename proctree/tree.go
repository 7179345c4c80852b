package proctree

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/engine/busy"
	"github.com/goproctree/go-proctree/internal/printable/redact"
	"github.com/goproctree/go-proctree/internal/terminal"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// The causes for which a tree stops waiting, besides the context's and an
// *IdleError.
var (
	errStop    = errors.New("stopped")
	errRelease = errors.New("released")
)

// A tree is one run of a Cmd. Start's goroutine owns it until ready is closed,
// and supervise from then on; others speak to it through interrupt and force.
type tree struct {
	ctx      context.Context // the Cmd's
	dropIn   backend.DropIn  // nil unless package exec made the Cmd
	opts     Options
	log      journal
	streams  *streams
	terminal *terminal.State
	cleanup  *pendingCleanup // nil if there is none
	began    time.Time

	ready   chan struct{} // Start has returned
	backend Backend       // nil if Start failed
	pid     int

	interrupted context.Context // ends when the tree is to be stopped or released
	interrupt   context.CancelCauseFunc
	forced      context.Context // ends when the grace is to be cut short
	force       context.CancelFunc
	graces      atomic.Int32              // how many are running: the ladder's, and those of BeginGrace
	graceBegan  atomic.Pointer[time.Time] // the latest

	watch   busy.Watch    // tells which leftovers are working
	working []int         // those that were, at its last look
	waited  time.Duration // for them

	meter    sync.RWMutex    // held to read the usage, and exclusively to close the backend
	over     context.Context // ends when the backend is closed; result, rootErr and stopErr are then final
	markOver context.CancelFunc
	result   Result
	rootErr  error // why the root's exit is not known
	stopErr  error // why members may be left

	done     chan struct{} // the tree is over, and its output delivered
	answered chan struct{} // err is Wait's. It is done itself, but under HoldLeftovers
	err      error
}

func newTree(ctx context.Context, opts Options, s *streams, done chan struct{}) *tree {
	if ctx == nil {
		ctx = context.Background()
	}
	t := &tree{
		ctx: ctx, dropIn: backend.DropInOf(ctx), opts: opts, log: journal{logger: opts.Logger}, streams: s, began: time.Now(),
		ready: make(chan struct{}), done: done, answered: done,
	}
	if opts.HoldLeftovers {
		t.answered = make(chan struct{})
	}
	t.interrupted, t.interrupt = context.WithCancelCause(ctx)
	t.forced, t.force = context.WithCancel(context.Background())
	t.over, t.markOver = context.WithCancel(context.Background())
	return t
}

// start launches the root. If it returns nil, the caller runs supervise.
func (t *tree) start(c *Cmd) error {
	err := t.launch(c)
	if t.dropIn == nil { // whose errors are os/exec's
		err = redact.Error(err)
	}
	t.streams.closeChildEnds()
	close(t.ready)
	if err != nil {
		t.terminal.Restore(false)
		t.streams.closeHostEnds()
		t.log.flush(t.ctx)
		t.finish(err)
		return err
	}
	t.log.Debug("tree started", "pid", t.pid, "backend", t.result.Backend)
	t.streams.startCopying()
	return nil
}

func (t *tree) launch(c *Cmd) error {
	if err := join(contextError(t.ctx), t.opts.validate()); err != nil {
		return err
	}
	spec, err := c.resolve(t.dropIn != nil)
	if err != nil {
		return err
	}
	t.streams.watched = t.opts.IdleTimeout > 0
	if spec.Files, err = t.streams.connect(c.Stdin, c.Stdout, c.Stderr); err != nil {
		return fmt.Errorf("proctree: connecting the standard streams: %w", err)
	}
	t.watch = busy.New(spec.Files)
	spec.Files = append(spec.Files, c.ExtraFiles...)
	if t.dropIn == nil {
		t.terminal = terminal.Save(t.opts.Foreground, spec.SysProcAttr)
	}
	return t.chooseWithCleanup(spec)
}

// supervise sees the tree from its start to its end.
func (t *tree) supervise() {
	recordLimits := t.watchLimits()
	var interruption error
	switch exit, err := t.awaitRoot(); {
	case err != nil:
		interruption = t.interruption()
		t.endWithRoot()
	case t.settle(exit):
		t.result.EndedBy = StepExit
	default:
		interruption = t.interruption()
		t.endLeftovers(exit)
	}
	recordLimits()
	t.closeBackend()
	t.log.Debug("tree over", "pid", t.pid, "exit", t.result.Exit.String(), "step", string(t.result.EndedBy))

	copyErr := t.streams.drain(t.interrupted)
	t.log.flush(context.Background())
	t.finish(join(t.rootFailure(interruption), t.cutShort(), t.leak(), t.stopErr, copyErr))
}

func (t *tree) awaitRoot() (Exit, error) {
	if t.opts.IdleTimeout > 0 {
		defer t.watchForSilence()()
	}
	return t.backend.Wait(t.interrupted)
}

// endWithRoot ends a tree whose root was not seen to exit by itself.
func (t *tree) endWithRoot() {
	if t.releasing() && t.release() {
		return
	}
	t.result.Stopped = t.interrupted.Err() != nil
	t.climbLadder()
}

func (t *tree) endLeftovers(exit Exit) {
	if t.dropIn == nil || !t.releasing() {
		t.result.Leftovers = t.ladder().members()
	}
	keep := t.releasing() || t.opts.KeepLeftovers && !t.inGrace()
	if len(t.result.Leftovers) > 0 && !t.opts.HoldLeftovers {
		t.log.Warn("members outlasted the root", "pid", t.pid, "leftovers", t.log.names(t.result.Leftovers), "kept", keep)
	}
	if keep && t.release() {
		return
	}
	if exit.Success() || !t.inGrace() { // a root that a request has ended already shows as a failure
		t.result.CutShort = describeAll(t.working)
	}
	t.climbLadder()
}

// release lets the members go, and reports whether it could.
func (t *tree) release() bool {
	if err := t.backend.(driver.Releaser).Release(); err != nil {
		t.stopErr = fmt.Errorf("proctree: leftovers could not be kept: %w", err)
		return false
	}
	t.result.EndedBy = StepRelease
	return true
}

func (t *tree) climbLadder() {
	asked := t.graces.Load() > 0
	t.beginGrace()
	t.stopErr = join(t.stopErr, t.ladder().climb(t.forced, asked, &t.result))
	if len(t.result.Killed) > 0 && t.result.Guarantees.Graceful && t.opts.grace() > 0 {
		t.log.Warn("members outlasted the grace", "pid", t.pid, "killed", t.log.names(t.result.Killed))
	}
}

func (t *tree) beginGrace() {
	t.graceBegan.Store(new(time.Now()))
	t.graces.Add(1)
	if terminal := t.streams.terminal; terminal != nil && t.forced.Err() == nil {
		terminal.Stopping()
	}
}

// closeBackend completes the result and releases the tree.
func (t *tree) closeBackend() {
	t.result.Duration = time.Since(t.began)
	t.result.Spared = t.ladder().spared()
	t.recordExit()
	t.cleanUp()
	t.meter.Lock()
	defer t.meter.Unlock()
	if meter, ok := t.backend.(driver.Meter); ok {
		t.result.Usage, _ = meter.Usage() // on failure, its coverage is unknown
	}
	if err := t.backend.Close(); err != nil && t.stopErr == nil {
		t.stopErr = fmt.Errorf("proctree: releasing the tree: %w", err)
	}
	t.result.ProcessState = t.processState(t.result.Exit)
	t.terminal.Restore(t.result.EndedBy == StepKill || t.result.EndedBy == StepTerminate || t.result.Exit.Signal != 0)
	t.markOver()
}

func (t *tree) recordExit() {
	exit, err := t.backend.Wait(wait.Ended)
	if err != nil && t.result.EndedBy != StepRelease {
		patience := killPatience
		if t.stopErr != nil {
			patience = 100 * time.Millisecond // the root may be a survivor
		}
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		exit, err = t.backend.Wait(ctx)
	}
	if err != nil {
		if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
			err = errors.New("the root has not exited")
		}
		exit, t.rootErr = Exit{Code: -1, Unknown: true}, fmt.Errorf("proctree: %w", err)
	}
	t.result.Exit = exit
}

// answer gives Wait its error, unless it has one.
func (t *tree) answer(err error) {
	if !wait.Closed(t.answered) {
		t.err = err
		close(t.answered)
	}
}

func (t *tree) finish(err error) {
	t.interrupt(errStop) // unregisters from the Cmd's context
	t.answer(err)
	if t.done != t.answered {
		close(t.done)
	}
}

func (t *tree) ladder() ladder {
	return ladder{backend: t.backend, pid: t.pid, opts: &t.opts, log: &t.log}
}

func (t *tree) releasing() bool { return errors.Is(context.Cause(t.interrupted), errRelease) }
func (t *tree) inGrace() bool   { return t.interrupted.Err() != nil || t.graces.Load() > 0 }
