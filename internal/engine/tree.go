package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/early/cleanup"
	"github.com/goproctree/go-proctree/internal/early/stop"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/engine/busy"
	"github.com/goproctree/go-proctree/internal/stream"
	"github.com/goproctree/go-proctree/internal/terminal"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// The causes for which a tree is interrupted, besides the context's and a *Silence.
var (
	errStop    = errors.New("stopped")
	errRelease = errors.New("released") // the leftovers are listed
	errLetGo   = errors.New("let go")   // they are not
)

// A Tree is one run of a command. The zero value has not been started. Start's goroutine owns
// it until ready is closed, and the one that supervises it from then on.
type Tree struct {
	// These are set before Start.
	Streams    stream.Set
	Containers []cleanup.Command // run before the Options' Cleanup
	Sole       *backend.Sole
	Prepare    []func(*driver.Spec) // see the resolved command, and may add to its Env
	Errand     bool                 // it sets something going outside itself, so its success is no death

	mu    sync.Mutex
	ready chan struct{} // made as Start begins, and closed as it returns
	done  chan struct{} // the tree is over, and its output delivered; made on first use
	fate  stop.Fate

	ctx      context.Context
	plan     Plan
	began    time.Time
	spec     driver.Spec     // as it was resolved, without its files
	ladder                   // its backend is nil if the start failed
	own      backend.Own     // the same backend, or nil if it is from elsewhere
	leftRoot bool            // the caller is to reap it
	led      *ledRoot        // nil unless the backend's root is only the leader of its terminal
	terminal *terminal.State // as it was before the start
	cleanup  *pendingCleanup // nil if there is none
	limits   *sampler        // nil unless they are sampled

	interrupted context.Context // ends when the tree is to be stopped or released
	interrupt   context.CancelCauseFunc
	graces      atomic.Int32              // how many are running: the ladder's, and those of BeginGrace
	graceBegan  atomic.Pointer[time.Time] // the latest

	exit    *driver.Exit  // the root's, if it exited by itself
	watch   busy.Watch    // tells which leftovers are working
	working []int         // those that were, at its last look
	settled time.Duration // how long they were waited for

	meter    sync.RWMutex    // held to read the usage, and exclusively to close the backend
	over     context.Context // ends when the backend is closed; result, rootErr and stopErr are then final
	markOver context.CancelFunc
	result   Result
	rootErr  error // why the root's exit is not known
	stopErr  error // why members may be left

	answered chan struct{} // answer is set. It is done itself, but under HoldLeftovers
	answer   Answer
	exitSeen atomic.Bool // a caller has had the root's exit
}

// A ledRoot is the command, below a leader that exits as it does.
type ledRoot struct {
	pid    int
	signal func(os.Signal) error
}

// Supervise sees a started tree to its end.
func (t *Tree) Supervise() {
	exit, exited := t.AwaitRoot()
	switch {
	case !exited:
		t.End(false)
	case t.opts.HoldLeftovers:
		t.answerEarly(exit)
		t.End(t.Empties(t.interrupted))
	default:
		t.End(t.Settle(t.interrupted))
	}
}

// AwaitRoot reports false if the tree is interrupted before the root exits.
func (t *Tree) AwaitRoot() (exit driver.Exit, exited bool) {
	t.limits = t.sampleLimits()
	if t.opts.IdleTimeout > 0 {
		defer t.watchForSilence()()
	}
	exit, err := t.backend.Wait(t.interrupted)
	if err == nil {
		t.exit = &exit
	}
	return exit, err == nil
}

// End lets the members go or stops them, unless the tree is known to be empty. It then releases
// the tree, and answers Wait.
func (t *Tree) End(empty bool) {
	var cause error
	if t.result.EndedBy = StepExit; !empty {
		cause = t.interruption()
		t.endMembers()
	}
	t.recordLimits()
	t.closeBackend()
	t.log.Debug("tree over", "pid", t.pid, "exit", t.result.Exit.String(), "step", string(t.result.EndedBy))

	copyErr := t.Streams.DrainFiles(t.interrupted)
	if !t.plan.LeaveStreams {
		copyErr = Join(copyErr, t.Streams.Drain(t.interrupted))
	}
	t.log.flush(context.Background())
	t.finish(Answer{
		Exit: t.result.Exit, State: t.result.ProcessState, Failed: t.rootErr == nil && !t.result.Exit.Success(),
		Cause: cause, Err: Join(t.rootErr, t.cutShort(), t.leak(), t.stopErr, copyErr),
	})
}

func (t *Tree) endMembers() {
	cause := context.Cause(t.interrupted)
	leftovers, letGo := t.exit != nil, errors.Is(cause, errLetGo)
	keep := letGo || errors.Is(cause, errRelease) || leftovers && t.opts.KeepLeftovers && !t.inGrace()
	if leftovers && !letGo {
		t.result.Leftovers = t.members()
	}
	if len(t.result.Leftovers) > 0 && !t.opts.HoldLeftovers {
		t.log.Warn("members outlasted the root", "pid", t.pid, "leftovers", t.log.names(t.result.Leftovers), "kept", keep)
	}
	if keep && t.release() {
		return
	}
	t.result.Stopped = !leftovers && cause != nil
	if leftovers && (t.exit.Success() || !t.inGrace()) { // a root that a request has ended already shows as a failure
		t.result.CutShort = Describe(t.working)
	}
	asked := t.graces.Load() > 0
	t.beginGrace()
	t.stopErr = Join(t.stopErr, t.climb(asked, &t.result))
	if len(t.result.Killed) > 0 && t.result.Guarantees.Graceful && t.opts.grace() > 0 {
		t.log.Warn("members outlasted the grace", "pid", t.pid, "killed", t.log.names(t.result.Killed))
	}
}

// release lets the members go, and reports whether it could.
func (t *Tree) release() bool {
	if t.opts.KeepLeftovers || errors.Is(context.Cause(t.interrupted), errRelease) {
		t.Disown()
	}
	if err := t.backend.(driver.Releaser).Release(); err != nil {
		t.stopErr = fmt.Errorf("proctree: leftovers could not be kept: %w", err)
		return false
	}
	t.result.EndedBy = StepRelease
	return true
}

func (t *Tree) beginGrace() {
	t.graceBegan.Store(new(time.Now()))
	t.graces.Add(1)
	if t.ownTerminal != nil && t.forced.Err() == nil {
		t.ownTerminal.Stopping(false)
	}
}

func (t *Tree) inGrace() bool { return t.interrupted.Err() != nil || t.graces.Load() > 0 }

// closeBackend completes the result and releases the tree.
func (t *Tree) closeBackend() {
	r := &t.result
	r.Duration, r.Spared = time.Since(t.began), t.spared()
	if len(r.Spared)+len(t.opts.Keep) > 0 {
		t.branch.Spared()
	}
	r.Exit, t.rootErr = t.finalExit()
	t.cleanUp()
	t.meter.Lock()
	defer t.meter.Unlock()
	if meter, ok := t.backend.(driver.Meter); ok {
		r.Usage, _ = meter.Usage() // on failure, its coverage is unknown
	}
	if err := t.backend.Close(); err != nil && t.stopErr == nil {
		t.stopErr = fmt.Errorf("proctree: releasing the tree: %w", err)
	}
	r.ProcessState = t.processState(r.Exit)
	t.terminal.Restore(r.EndedBy == StepKill || r.EndedBy == StepTerminate || r.Exit.Signal != 0)
	t.markOver()
}

// finalExit allows for an exit that shows a moment after the tree is empty.
func (t *Tree) finalExit() (driver.Exit, error) {
	exit, err := t.backend.Wait(wait.Ended)
	if err != nil && t.result.EndedBy != StepRelease {
		limit := stop.KillTime
		if t.stopErr != nil {
			limit = survivorLimit
		}
		ctx, cancel := context.WithTimeout(context.Background(), limit)
		defer cancel()
		exit, err = t.backend.Wait(ctx)
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("the root has not exited")
	}
	if err != nil {
		return driver.Exit{Code: -1, Unknown: true}, fmt.Errorf("proctree: %w", err)
	}
	return exit, nil
}
