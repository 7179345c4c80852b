package proctree

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goproctree/go-proctree/internal/backend/attached"
	"github.com/goproctree/go-proctree/internal/engine/describe"
)

// An Attached is the tree of a process that was already running. It holds the
// process itself, and never a later owner of its id. Its methods are safe for
// concurrent use.
//
// A process is a member only on proof that it descends from the root: its parent
// is or was seen to be a member, or a member led its session, or it appears as an
// orphan in a group of nothing but members. All of a tree that a member runs with
// "proctree run" counts too, and on Linux all that a member forks once a stop has
// begun. Any other daemon that has lost its parent is missed. On Unix the tree is
// looked at only during calls.
//
// Any tree can be listed. The methods that signal refuse, with an error that
// matches [os.ErrPermission], if the root is pid 1, the host, an ancestor of the
// host, or another user's.
//
// A child that is forked during a stop, and is orphaned before the next look, is
// missed if it is in a new session or a shared group. Linux prevents that unless the
// child resets its limits, as sudo may, or the host may not set them. macOS prevents
// it unless the child calls exec first, or its parent was never seen.
type Attached struct {
	root       Process
	guarantees Guarantees
	tree       *attached.Tree
	opts       Options
	log        journal

	forced   context.Context // ends when the grace is to be cut short
	force    context.CancelFunc
	stopping sync.Once
	stopErr  error
	stopped  Result // complete once over is set
	over     atomic.Bool
}

// Attach takes hold of the running process pid and its descendants. If there is
// no such process, the error matches [os.ErrProcessDone]. Call Close afterwards.
//
// Grace, StopSignal, DumpSignal, Keep, KeepNothing, Require, NoHelper and Logger apply.
// The other options are for starting a tree, and are refused.
func Attach(pid int, opts Options) (*Attached, error) {
	if err := join(opts.validate(), opts.validateForAttach()); err != nil {
		return nil, err
	}
	a := &Attached{opts: opts, log: journal{logger: opts.Logger}}
	if err := a.open(pid); errors.Is(err, os.ErrProcessDone) {
		return nil, noProcessError(pid)
	} else if err != nil {
		return nil, fmt.Errorf("proctree: attaching to process %d: %w", pid, err)
	}
	a.forced, a.force = context.WithCancel(context.Background())
	return a, nil
}

func (a *Attached) open(pid int) (err error) {
	if pid <= 0 || pid > math.MaxInt32 {
		return os.ErrProcessDone
	}
	a.tree, a.guarantees, err = attached.Open(pid, a.opts.config(&a.log), func(pid int) (string, time.Time) {
		info, _ := describe.Process(pid)
		return info.Name, info.Started
	})
	if err != nil {
		return err
	}
	if want := a.opts.Require; want != (Guarantees{}) && want != a.guarantees {
		return join(fmt.Errorf("a running tree cannot give the required guarantees: %w", errors.ErrUnsupported), a.tree.Close())
	}
	info, _ := describe.Process(pid)
	a.root = Process(info)
	return nil
}

func (o Options) validateForAttach() error {
	if o.Drivers != nil || o.Settle != 0 || o.IdleTimeout != 0 || o.RootFirst || o.Linger != 0 ||
		o.KeepLeftovers || o.HoldLeftovers || o.FailOnLeftovers || o.Foreground ||
		o.Limits != (Limits{}) || o.SampledLimits || len(o.Cleanup) > 0 {
		return fmt.Errorf("proctree: Attach takes only Grace, StopSignal, DumpSignal, Keep, KeepNothing, Require, NoHelper and Logger: %w", errors.ErrUnsupported)
	}
	return nil
}

type noProcessError int

func (e noProcessError) Error() string {
	return fmt.Sprintf("proctree: no process has the id %d", int(e))
}
func (noProcessError) Unwrap() error { return os.ErrProcessDone }

// Root describes the root as it was at Attach.
func (a *Attached) Root() Process { return a.root }

// Guarantees says what holds for the tree: Graceful on Unix, and nothing more.
func (a *Attached) Guarantees() Guarantees { return a.guarantees }

// Members lists the living members, oldest first.
func (a *Attached) Members() ([]Process, error) { return describeMembers(a.tree) }

// Signal sends sig to every member, or returns [os.ErrProcessDone] if none is
// left. Signal 0 only checks, on every system, that the tree may be signalled.
func (a *Attached) Signal(sig os.Signal) error {
	if err := a.check(); err != nil {
		return err
	}
	return a.tree.Signal(sig)
}

// Stop ends the tree as [Cmd.Stop] does. The end of ctx cuts the grace short.
// Later calls wait for the first, and give its answer.
//
// On Unix, members that may be forking are paused for a moment, so that none is
// orphaned unseen. If the host dies just then, its helper finishes the stop. Under
// NoHelper nothing is paused. On Linux each member's RLIMIT_LOCKS, which the kernel
// does not enforce, is set to a number by which its later children are known.
func (a *Attached) Stop(ctx context.Context) error {
	if err := a.check(); err != nil {
		return err
	}
	if ctx.Err() != nil {
		a.force()
	}
	defer context.AfterFunc(ctx, a.force)()
	a.stopping.Do(func() {
		a.stopErr = a.ladder().climb(a.forced, false, &a.stopped)
		a.over.Store(true)
		a.log.flush(context.Background())
	})
	return a.stopErr
}

// Kill is [Attached.Stop] with no request and no grace.
func (a *Attached) Kill() error {
	a.force()
	return a.Stop(context.Background())
}

// Killed lists the members that outlasted the grace, once Stop has returned.
func (a *Attached) Killed() []Process {
	if !a.over.Load() {
		return nil
	}
	return a.stopped.Killed
}

// Spared lists the programs in the tree that are left running for the user, without
// what they started. See [Options.Keep].
func (a *Attached) Spared() []Process { return a.ladder().spared() }

// Wait returns nil once no member is alive, or ctx's error. It gives no exit
// status, which only the root's parent can learn.
func (a *Attached) Wait(ctx context.Context) error { return a.tree.WaitEmpty(ctx) }

// Close lets go of the tree and ends nothing. The Attached then has no members.
func (a *Attached) Close() error { return a.tree.Close() }

func (a *Attached) ladder() ladder {
	return ladder{backend: a.tree, pid: a.root.Pid, opts: &a.opts, log: &a.log}
}

func (a *Attached) check() error {
	if err := a.tree.Check(); err != nil {
		return fmt.Errorf("proctree: will not signal process %v: %w", a.root, err)
	}
	return nil
}

// StopMember stops one member and its descendants, as [Attached.Stop] does with
// the Cmd's Grace and StopSignal, and leaves the rest of the tree alone. If pid is
// not a living member, nothing is signalled, and the error matches
// [os.ErrProcessDone].
func (c *Cmd) StopMember(ctx context.Context, pid int) error {
	t, err := c.started()
	if err != nil {
		return err
	}
	// Held first, the process that is found among the members is the one stopped.
	member, err := Attach(pid, Options{
		Grace: t.opts.Grace, StopSignal: t.opts.StopSignal, Keep: t.opts.Keep, KeepNothing: t.opts.KeepNothing,
		NoHelper: t.opts.NoHelper, Logger: t.opts.Logger,
	})
	if err != nil {
		return err
	}
	defer member.Close()
	members, err := c.Members()
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(members, func(p Process) bool { return p.Pid == pid }) {
		return fmt.Errorf("proctree: process %d is not a member: %w", pid, os.ErrProcessDone)
	}
	return member.Stop(ctx)
}
