package engine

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
	"github.com/goproctree/go-proctree/internal/procinfo"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// An Attached is the tree of a process that was already running. The methods of proctree.Attached
// say what its own do.
type Attached struct {
	Root       Process // as it was at first
	Guarantees driver.Guarantees

	ladder
	tree     *attached.Tree // the ladder's backend
	stopping sync.Once
	stopErr  error
	stopped  Result // complete once over is set
	over     atomic.Bool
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

func (a *Attached) open(pid int) (err error) {
	if pid <= 0 || pid > math.MaxInt32 {
		return os.ErrProcessDone
	}
	a.tree, a.Guarantees, err = attached.Open(pid, a.opts.config(&a.log), func(pid int) (string, time.Time) {
		info, _ := procinfo.Describe(pid)
		return info.Name, info.Started
	})
	if err != nil {
		return err
	}
	if want := a.opts.Require; want != (driver.Guarantees{}) && want != a.Guarantees {
		return Join(fmt.Errorf("a running tree cannot give the required guarantees: %w", errors.ErrUnsupported), a.tree.Close())
	}
	info, _ := procinfo.Describe(pid)
	a.Root, a.backend, a.pid = Process(info), a.tree, pid
	return nil
}

func (o *Options) validateForAttach() error {
	if o.Drivers != nil || o.Settle != 0 || o.IdleTimeout != 0 || o.RootFirst || o.Linger != 0 ||
		o.KeepLeftovers || o.HoldLeftovers || o.FailOnLeftovers || o.Foreground ||
		o.Limits != (driver.Limits{}) || o.SampledLimits || len(o.Cleanup) > 0 {
		return fmt.Errorf("proctree: Attach takes only Grace, StopSignal, DumpSignal, Keep, KeepNothing, Require, NoHelper and Logger: %w", errors.ErrUnsupported)
	}
	return nil
}

type noProcessError int

func (e noProcessError) Error() string {
	return fmt.Sprintf("proctree: no process has the id %d", int(e))
}
func (noProcessError) Unwrap() error { return os.ErrProcessDone }

// Members lists the living members, oldest first.
func (a *Attached) Members() ([]Process, error) { return describeMembers(a.tree) }

// Signal sends sig to every member.
func (a *Attached) Signal(sig os.Signal) error {
	if err := a.check(); err != nil {
		return err
	}
	return a.tree.Signal(sig)
}

// Stop takes the tree down the ladder, once. The end of ctx forces it.
func (a *Attached) Stop(ctx context.Context) error {
	if err := a.check(); err != nil {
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
func (a *Attached) Spared() []Process { return a.spared() }

// Wait returns nil once no member is alive.
func (a *Attached) Wait(ctx context.Context) error { return a.tree.WaitEmpty(ctx) }

// Close lets go of the tree and ends nothing. The Attached then has no members.
func (a *Attached) Close() error { return a.tree.Close() }

func (a *Attached) check() error {
	if err := a.tree.Check(); err != nil {
		return fmt.Errorf("proctree: will not signal process %v: %w", a.Root, err)
	}
	return nil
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
