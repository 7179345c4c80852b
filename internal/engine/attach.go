package engine

import (
	"cmp"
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
	"github.com/goproctree/go-proctree/internal/procinfo"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// An Attached is a tree whose root is somebody else's to wait for: one that was already running, or
// one from [Track]. The methods of proctree.Attached say what its own do.
type Attached struct {
	// mu is held while a tracked command starts. It covers the fields up to the next blank line,
	// and the ladder's backend and pid.
	mu         sync.Mutex
	tree       heldTree // the ladder's backend; nil until a tracked command has started
	root       Process  // as it was at first
	guarantees driver.Guarantees
	failure    error // why a command that has started is not held
	closed     bool

	ladder
	stopping sync.Once
	stopErr  error
	stopped  Result // complete once over is set
	over     atomic.Bool
}

// A heldTree is an Attached's backend.
type heldTree interface {
	driver.Backend
	driver.Lister
	driver.EmptyWaiter
	driver.Signaler

	// Check returns why the tree may not be signalled, or nil.
	Check() error
}

// Attach takes hold of the running process pid and its descendants.
func Attach(pid int, opts Options) (*Attached, error) {
	if err := Join(opts.validate(), opts.validateForAttach()); err != nil {
		return nil, err
	}
	a := new(Attached)
	a.init(&opts)
	if err := a.open(pid); errors.Is(err, os.ErrProcessDone) {
		return nil, noProcessError(pid)
	} else if err != nil {
		return nil, fmt.Errorf("proctree: attaching to process %d: %w", pid, err)
	}
	return a, nil
}

func (a *Attached) open(pid int) error {
	if pid <= 0 || pid > math.MaxInt32 {
		return os.ErrProcessDone
	}
	tree, has, err := attached.Open(pid, a.opts.config(&a.log), func(pid int) (string, time.Time) {
		info, _ := procinfo.Describe(pid)
		return info.Name, info.Started
	})
	if err != nil {
		return err
	}
	if want := a.opts.Require; want != (driver.Guarantees{}) && want != has {
		return Join(fmt.Errorf("a running tree cannot give the required guarantees: %w", errors.ErrUnsupported), tree.Close())
	}
	a.hold(tree, pid, has)
	return nil
}

func (a *Attached) hold(tree heldTree, pid int, has driver.Guarantees) {
	info, _ := procinfo.Describe(pid)
	a.tree, a.backend, a.root, a.pid, a.guarantees = tree, tree, Process(info), pid, has
}

func (o *Options) validateForAttach() error {
	if o.needsOwnStart() || o.RootFirst || o.Linger != 0 {
		return fmt.Errorf("proctree: Attach takes only Grace, StopSignal, DumpSignal, Keep, KeepNothing, Require, NoHelper and Logger: %w", errors.ErrUnsupported)
	}
	return nil
}

// needsOwnStart reports whether o has anything that takes a root which we start and wait for.
func (o *Options) needsOwnStart() bool {
	return o.Drivers != nil || o.Settle != 0 || o.IdleTimeout != 0 || o.KeepLeftovers || o.HoldLeftovers || o.FailOnLeftovers ||
		o.Foreground || o.Limits != (driver.Limits{}) || o.SampledLimits || len(o.Cleanup) > 0
}

type noProcessError int

func (e noProcessError) Error() string {
	return fmt.Sprintf("proctree: no process has the id %d", int(e))
}
func (noProcessError) Unwrap() error { return os.ErrProcessDone }

// held waits for a start in progress. It returns no tree if there has been no good one.
func (a *Attached) held() (heldTree, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.tree, a.failure
}

// heldToSignal is held, but refuses a tree that may not be signalled.
func (a *Attached) heldToSignal() (heldTree, error) {
	tree, err := a.held()
	if tree == nil {
		return nil, err
	}
	if err := tree.Check(); err != nil {
		return nil, fmt.Errorf("proctree: will not signal process %v: %w", a.root, err)
	}
	return tree, nil
}

// Root describes the root as it was at first.
func (a *Attached) Root() Process {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.root
}

// Guarantees says what holds for the tree.
func (a *Attached) Guarantees() driver.Guarantees {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.guarantees
}

// Members lists the living members, oldest first.
func (a *Attached) Members() ([]Process, error) {
	tree, err := a.held()
	if tree == nil {
		return nil, err
	}
	return describeMembers(tree)
}

// Signal sends sig to every member.
func (a *Attached) Signal(sig os.Signal) error {
	tree, err := a.heldToSignal()
	if tree == nil {
		return cmp.Or(err, os.ErrProcessDone)
	}
	return tree.Signal(sig)
}

// Stop takes the tree down the ladder, once. The end of ctx forces it.
func (a *Attached) Stop(ctx context.Context) error {
	if tree, err := a.heldToSignal(); tree == nil {
		return err
	}
	defer a.forceWith(ctx)()
	a.stopping.Do(func() {
		a.stopErr = a.climb(false, &a.stopped)
		a.over.Store(true)
		a.log.flush(context.Background())
	})
	return a.stopErr
}

// Killed lists the members that outlasted the grace, once Stop has returned.
func (a *Attached) Killed() []Process {
	if !a.over.Load() {
		return nil
	}
	return a.stopped.Killed
}

// Spared lists the programs that are left running for the user.
func (a *Attached) Spared() []Process {
	if tree, _ := a.held(); tree == nil {
		return nil
	}
	return a.spared()
}

// Wait returns nil once no member is alive.
func (a *Attached) Wait(ctx context.Context) error {
	tree, err := a.held()
	if tree == nil {
		return err
	}
	return tree.WaitEmpty(ctx)
}

// Close lets go of the tree and ends nothing. The Attached then has no members.
func (a *Attached) Close() error {
	a.mu.Lock()
	tree := a.tree
	a.closed = true
	a.mu.Unlock()
	switch tree := tree.(type) {
	case nil:
		return nil
	case *trackedTree:
		a.stopping.Do(func() {}) // a tree that is being stopped is stopped whole
		if tree.closed.Err() == nil {
			a.branch.Disown(a.pids)
		}
	}
	return tree.Close()
}

// StopMember stops one member of a started tree, and its descendants.
func (t *Tree) StopMember(ctx context.Context, pid int) error {
	if !t.started() {
		return ErrNotStarted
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
	members, err := t.Members()
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(members, func(p Process) bool { return p.Pid == pid }) {
		return fmt.Errorf("proctree: process %d is not a member: %w", pid, os.ErrProcessDone)
	}
	return member.Stop(ctx)
}
