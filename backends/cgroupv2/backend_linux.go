package cgroupv2

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/backend/cgroup"
	"github.com/goproctree/go-proctree/internal/backend/child"
	"github.com/goproctree/go-proctree/internal/backend/helperctl"
	"github.com/goproctree/go-proctree/internal/early/cgroupfs"
	"github.com/goproctree/go-proctree/internal/early/known"
	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/stop"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// rekillAfter is how often Kill repeats itself, for kernels on which one kill
// can miss a member.
const rekillAfter = 100 * time.Millisecond

// A tree is a cgroup, with those of nested trees that are linked to it. Start tells the guard its
// path, makes it or takes a spare one, and clones the root into it. Whatever acts on the whole
// cgroup first moves the spared programs out. Close removes it, or passes it on.
type tree struct {
	backend.Lifecycle
	parent     cgroupfs.Dir
	home       cgroupfs.Dir // the host's own, where spared programs go
	elsewhere  bool         // parent may not be the host's own cgroup
	foreground bool
	leaveRoot  bool
	limits     driver.Limits
	policy     members.Policy
	sieve      known.Sieve
	guard      *helperctl.Guard

	handover   helperctl.Handover
	dir        cgroupfs.Dir
	cgroup     *ownedCgroup  // nil until dir is made
	earlierCPU time.Duration // of the trees that had dir before
	root       *child.Process
	resident   atomic.Int64 // of the largest member seen
	finalCPU   atomic.Int64 // of the cgroup, once read after the tree's end
	closed     atomic.Bool
	occupied   atomic.Bool // by members that were let go, and could not be moved out

	freezer sync.Mutex  // one call at a time may act on the members
	touched atomic.Bool // one has, or the guard may have
}

var _ backend.Own = (*tree)(nil)

// RootStatus implements backend.Own.
func (b *tree) RootStatus() (syscall.WaitStatus, syscall.Rusage, bool) { return b.root.Status() }

// LeaveRoot implements backend.Own.
func (b *tree) LeaveRoot() bool {
	b.leaveRoot = true
	return true
}

// SetFate implements backend.Own.
func (b *tree) SetFate(f stop.Fate) { b.guard.SetFate(f) }

// Guarantees implements driver.Reviser: only Start shows whether a guard will run.
func (b *tree) Guarantees() driver.Guarantees {
	return driver.Guarantees{Graceful: true, Tracked: true, Contained: true, DiesWithHost: b.guard.Active()}
}

// empty runs a step that returns nil once no member is alive.
func (b *tree) empty(step func() error) error {
	if !b.Live() {
		return nil
	}
	err := step()
	if err == nil {
		b.MarkEmpty()
	}
	return err
}

func (b *tree) WaitEmpty(ctx context.Context) error {
	return b.empty(func() error { return b.handover.WaitEmpty(ctx, b.awaitEmpty) })
}

func (b *tree) awaitEmpty(ctx context.Context) error { return b.await(ctx, true) }

// await waits for the root first, which takes no timer. With enough privilege the root
// can also have moved itself to another cgroup. spare says to look for spared programs.
func (b *tree) await(ctx context.Context, spare bool) error {
	if _, err := b.root.Wait(ctx); err != nil && !errors.Is(b.root.Signal(syscall.Signal(0)), os.ErrProcessDone) {
		return err
	}
	if b.cgroup.emptyAndAlone() {
		return nil
	}
	// A cgroup gains no link once it is empty.
	for dirs, i, round := []cgroupfs.Dir{b.dir}, 0, 0; i < len(dirs) && b.Live(); round++ {
		if spare && round&(round-1) == 0 { // at growing intervals, since a member can become such a program
			if err := b.withFreezer(b.evict); err != nil {
				return err
			}
		}
		empty, err := awaitEvent(ctx, dirs[i], "populated", 0)
		if err != nil {
			return err
		}
		if empty {
			dirs, i = b.dir.WithLinked(), i+1
		}
	}
	return nil
}

func (b *tree) Terminate(ctx context.Context) error {
	return b.empty(func() error {
		b.touched.Store(true)
		request := &members.Request{Policy: b.policy, Tree: members.InCgroup(string(b.dir), proctable.ID{Pid: b.root.Pid}, known.Keep{})}
		return b.handover.Terminate(ctx, request, b.ask, b.awaitEmpty)
	})
}

func (b *tree) ask(request *members.Request) error {
	if !b.Live() {
		return request.Step(nil)
	}
	return b.withMembers(func() error { return b.dir.Ask(request) })
}

func (b *tree) Kill(ctx context.Context) error {
	return b.empty(func() error {
		b.MarkKilling()
		b.touched.Store(true)
		return b.handover.Kill(ctx, b.kill)
	})
}

func (b *tree) kill(ctx context.Context) error {
	for kill := cgroupfs.Dir.Kill; ; kill = cgroupfs.Dir.KillEach {
		err := b.withMembers(func() error { return b.dir.Each(kill) })
		_ = b.root.Signal(os.Kill)
		if err != nil {
			b.root.KillGroup()
			return err
		}
		round, cancel := context.WithTimeout(ctx, rekillAfter)
		err = b.await(round, false)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			return err
		}
	}
}

// withMembers is withFreezer for a call that must not reach a spared program.
func (b *tree) withMembers(do func() error) error {
	return b.withFreezer(func() error {
		if err := b.evict(); err != nil {
			return err
		}
		return do()
	})
}

func (b *tree) evict() error { return b.dir.Evict(&b.sieve, b.home) }

// Spared implements driver.Sparer.
func (b *tree) Spared() []int { return b.sieve.Programs() }

func (b *tree) withFreezer(do func() error) error {
	b.freezer.Lock()
	defer b.freezer.Unlock()
	if !b.Live() {
		return nil
	}
	b.touched.Store(true)
	if err := do(); !cgroupfs.Missing(err) { // missing if Close has overtaken the call
		return err
	}
	return nil
}

func (b *tree) Close() error {
	return b.CloseOnce(b.Kill, func(deadline time.Time, emptied bool) error {
		b.closed.Store(true)
		switch {
		case b.cgroup == nil:
			b.guard.Close()
		case !emptied, b.occupied.Load():
			b.cgroup.close() // the guard gets a last try, unless it was told to forget the tree
		case !b.leaveSpare():
			return b.dispose(deadline)
		}
		return nil
	})
}

// dispose removes the empty cgroup, or else leaves it to the guard.
func (b *tree) dispose(deadline time.Time) error {
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	defer b.cgroup.close()
	if err := b.handover.Remove(ctx, b.remove); err != nil {
		return err
	}
	b.cgroup.unlink()
	b.guard.Close()
	return nil
}

func (b *tree) remove(context.Context) error {
	if b.Released() {
		return b.dir.Remove() // nested trees elsewhere live on
	}
	return b.dir.Each(cgroupfs.Dir.Remove)
}

// Release moves the members to the host's own cgroup, out of reach of the limits. With
// no limit to escape, those that cannot be moved simply stay. Their cgroup is then
// abandoned, and a later tree removes it once it is empty.
func (b *tree) Release() error {
	if b.Live() && b.root.Exited() && b.cgroup.emptyAndAlone() {
		b.MarkEmpty()
	}
	if !b.Live() {
		return nil
	}
	return b.withFreezer(func() error {
		limited, move := b.limits != driver.Limits{}, b.dir.Vacate
		if limited {
			move = b.dir.MoveAll
		}
		own, err := cgroup.Own()
		if err == nil {
			err = move(own)
		}
		if err != nil && limited {
			return err
		}
		if err != nil {
			_ = b.dir.Thaw() // a host that may not do that has not suspended them
			b.guard.Close()
			b.occupied.Store(true)
		}
		b.MarkReleased()
		return nil
	})
}

func (b *tree) Members() ([]int, error) {
	var all []int
	err := b.withMembers(func() error {
		return b.dir.Each(func(dir cgroupfs.Dir) error {
			pids, err := dir.Pids()
			all = append(all, pids...)
			return err
		})
	})
	return all, err
}

func (b *tree) Signal(sig os.Signal) error {
	number, err := backend.Signal(sig)
	if err != nil {
		return err
	}
	return b.withMembers(func() error {
		return b.dir.Each(func(dir cgroupfs.Dir) error { return dir.Signal(number) })
	})
}

// Suspend holds the freezer only to ask, so that Terminate can overtake it.
func (b *tree) Suspend(ctx context.Context) error {
	if err := b.withMembers(b.dir.Freeze); err != nil {
		return err
	}
	for b.Live() {
		if frozen, err := awaitEvent(ctx, b.dir, "frozen", 1); frozen || err != nil {
			return err
		}
		if asked, err := b.dir.Value("cgroup.freeze", ""); err == nil && asked == 0 {
			return errors.New("the tree was resumed before it was suspended")
		}
	}
	return nil
}

func (b *tree) Resume() error { return b.withFreezer(b.dir.Thaw) }
