//go:build unix

// Package scanning is the Unix backend that finds its members in the process
// table. The pgroup and polling drivers both build on it.
//
// Start tells the guard the tree's marker, starts the root with it, stamps the root, and tells the
// guard who that is. Only a host that starts nothing else can stamp itself for the moment instead,
// which leaves no gap. From then on package members says who belongs. The root is reaped
// last, since its zombie reserves the number of its group.
package scanning

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/backend/child"
	"github.com/goproctree/go-proctree/internal/backend/helperctl"
	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/stop"
	"github.com/goproctree/go-proctree/internal/environ"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// Options are what the two drivers choose.
type Options struct {
	NoMarker bool
	// Poll polls for the root's exit, and scans the table in the background to
	// remember members before they lose their parents.
	Poll bool
}

// A host's stamps are consecutive, so that no two of its trees share one.
var (
	firstStamp = uint64(rand.Uint32())
	stamps     atomic.Uint64
)

// NextStamp returns a new tree's stamp, or 0 if there can be none.
func NextStamp() proctable.Stamp {
	return proctable.NewStamp(proctable.TreeNumber(firstStamp + stamps.Add(1)))
}

// LastStamp returns the number of the latest that NextStamp has given.
func LastStamp() proctable.Stamp { return proctable.TreeNumber(firstStamp + stamps.Load()) }

// Open implements driver.Driver's method.
func Open(cfg driver.Config, opts Options) (driver.Backend, driver.Guarantees, error) {
	var none driver.Guarantees
	sig, err := backend.StopSignal(cfg)
	if err == nil {
		err = backend.RefuseLimits(cfg)
	}
	if err != nil {
		return nil, none, err
	}
	if err := proctable.Check(); err != nil {
		return nil, none, backend.Unavailable(err)
	}
	whole, err := proctable.Whole()
	if err != nil {
		return nil, none, backend.Unavailable(os.NewSyscallError("listing processes", err))
	}
	guard, err := helperctl.OpenGuard(cfg, sig)
	if err != nil {
		return nil, none, err
	}
	b := &tree{opts: opts, foreground: cfg.Foreground, require: cfg.Require, policy: helperctl.Policy(cfg, sig).Request, guard: guard, tracked: whole && !opts.NoMarker}
	b.Tree.Table, b.Tree.Sieve.Keep = proctable.System, backend.Keep(cfg)
	if !opts.NoMarker {
		b.Tree.Token, b.Tree.Stamp = environ.NewToken(), NextStamp()
	}
	return b, b.Guarantees(), nil
}

// Guarantees implements driver.Reviser: only Start shows whether a guard will run,
// and whether the tree has a group of its own.
func (b *tree) Guarantees() driver.Guarantees {
	// Only the marker lets the guard find a root whose host dies during Start.
	return driver.Guarantees{Graceful: true, Tracked: b.tracked && !b.losesOrphans, DiesWithHost: b.tracked && b.guard.Active()}
}

type tree struct {
	Follower
	opts         Options
	foreground   bool
	require      driver.Guarantees
	tracked      bool
	losesOrphans bool // it has no group of its own, no stamp and no Job, so an orphan looks like a stranger
	sole         *backend.Sole
	leaveRoot    bool
	policy       members.Policy
	guard        *helperctl.Guard

	prepared proctable.Moment // just before the fork
	root     *child.Process   // not reaped until the tree is over, so that its number stays ours
	unfollow func()           // set with root
	handover helperctl.Handover
}

var _ backend.Adopter = (*tree)(nil)

// LeaveRoot implements backend.Own.
func (b *tree) LeaveRoot() bool {
	b.leaveRoot, b.losesOrphans = true, b.Tree.Stamp == 0 // until the root is seen to have a group
	return true
}

// SetFate implements backend.Own.
func (b *tree) SetFate(f stop.Fate) { b.guard.SetFate(f) }

// SetSole implements backend.Own.
func (b *tree) SetSole(sole *backend.Sole) { b.sole = sole }

func (b *tree) Start(ctx context.Context, spec *driver.Spec) (int, error) {
	spec, err := b.Prepare(ctx, spec)
	if err != nil {
		return 0, err
	}
	root, err := b.fork(spec)
	if err != nil {
		return 0, err
	}
	if err := b.adopt(root); err != nil {
		return 0, err
	}
	return root.Pid, nil
}

// Prepare implements backend.Adopter.
func (b *tree) Prepare(ctx context.Context, spec *driver.Spec) (*driver.Spec, error) {
	if err := b.Begin(ctx); err != nil {
		return nil, err
	}
	marked, attr := *spec, child.Attr(spec.SysProcAttr, b.foreground)
	marked.Env, marked.SysProcAttr = environ.Mark(spec.Env, b.Tree.Token), attr
	if b.sole != nil && b.tracked && b.Tree.Stamp == 0 && child.StaysInGroup(attr) {
		b.Tree.Job = members.WatchJob(b.Tree.Table, b.sole.Idle)
	}
	b.losesOrphans = (child.StaysInGroup(attr) || child.JoinsGroup(attr)) && b.Tree.Stamp == 0 && b.Tree.Job == nil
	if b.losesOrphans && b.require.Tracked {
		return nil, backend.Unavailable(errors.New("does not provide Tracked for a tree with no process group of its own"))
	}
	err := b.guard.Set(ctx, func(w *helper.Watch) {
		w.Token, w.Stamp, w.Job = b.Tree.Token, b.Tree.Stamp, b.Tree.Job.Unshared()
		w.Policy.DeathSignal = child.DeathSignal(attr)
	})
	b.handover, b.prepared = b.guard.Handover(), proctable.Now()
	return &marked, err
}

func (b *tree) fork(spec *driver.Spec) (*child.Process, error) {
	if b.sole != nil && b.Tree.Stamp != 0 {
		undo := proctable.StampSelf(b.Tree.Stamp)
		defer undo()
	}
	return child.Start(spec, spec.SysProcAttr)
}

// Adopt implements backend.Adopter.
func (b *tree) Adopt(pid int) error { return b.adopt(child.Foreign(pid)) }

func (b *tree) adopt(root *child.Process) error {
	if b.Tree.Stamp != 0 {
		_ = proctable.AddStamp(root.Pid, b.Tree.Stamp) // first, as the root is running; a set-uid one refuses
	}
	entry, err := proctable.Newborn(root.Pid, b.prepared)
	b.root, b.Tree.Root = root, proctable.ID{Pid: root.Pid, Start: entry.Start}
	b.Tree.Sieve.Root = root.Pid
	b.Tree.NoteLook(root.Forked)
	b.MarkStarted(root)
	b.unfollow = followLineage(&b.Tree, entry, func() { b.inform(nil) })
	root.OnLost, root.Left = b.loseRoot, b.leaveRoot
	switch {
	case signal.Ignored(syscall.SIGCHLD): // the root's number is free the moment it exits
		b.Tree.RootReaped()
		root.WatchClosely()
	case b.opts.Poll:
		root.Poll()
	default:
		root.Watch()
	}
	if b.opts.Poll {
		poller.add(b)
	}
	if err != nil && !proctable.Gone(err) { // gone if the host reaps every child
		root.KillGroup()
		return errors.Join(os.NewSyscallError("reading the root's identity", err), b.Close())
	}
	b.inform(nil)
	if b.Tree.Stamp != 0 {
		b.Tree.SpreadStamp()
	}
	return nil
}

// inform tells the guard where the tree is. living are members that it might not find.
func (b *tree) inform(living []proctable.ID) {
	ancestors, reaped := b.Tree.Ancestors(), b.leaveRoot || !b.Live() || !b.Tree.RootHoldsGroup()
	b.guard.Update(func(w *helper.Watch) {
		w.Root, w.Policy.Keep.Root, w.Members, w.Ancestors = b.Tree.Root, b.Tree.Root.Pid, living, ancestors
		w.RootReaped = w.RootReaped || reaped
	})
}

// loseRoot is for a root that the host has reaped behind our back.
func (b *tree) loseRoot(groupInDoubt bool) {
	b.Tree.RootReaped()
	if !b.Live() {
		return
	}
	scan := b.Tree.AdoptGroup // the last moment at which the group can be taken for ours
	if groupInDoubt {
		scan = b.Tree.Members
	}
	living, _ := scan()
	b.inform(members.IDs(living))
}

// empty runs a step that returns nil once no member is alive. An empty tree
// stays empty, so nothing needs to scan for it again.
func (b *tree) empty(ctx context.Context, step func() error) error {
	if !b.Live() {
		return nil
	}
	exitSeen := b.root.Exited()
	err := step()
	if err == nil && !exitSeen && !b.Tree.RootHoldsGroup() { // loseRoot may yet find members
		b.root.Hurry()
		if _, err = b.root.Wait(ctx); err == nil {
			err = step()
		}
	}
	if err == nil {
		if !b.leaveRoot { // or else the group is still the caller's to join
			b.killGroup() // for a member that forks and exits faster than any scan
		}
		b.root.Hurry()
		b.MarkEmpty()
	}
	return err
}

func (b *tree) WaitEmpty(ctx context.Context) error {
	if b.Live() && b.root.Exited() && proctable.NoneSince(b.Tree.Root, child.IsRoot) {
		b.MarkEmpty()
	}
	return b.empty(ctx, func() error { return b.handover.WaitEmpty(ctx, b.Tree.WaitEmpty) })
}

func (b *tree) Terminate(ctx context.Context) error {
	return b.empty(ctx, func() error {
		request := &members.Request{Policy: b.policy, Tree: &b.Tree}
		return b.handover.Terminate(ctx, request, b.Ask, b.Tree.WaitEmpty)
	})
}

func (b *tree) Kill(ctx context.Context) error {
	return b.empty(ctx, func() error {
		b.MarkKilling()
		// The group is within reach even if the table cannot be read. It comes last,
		// as killing it blindly could orphan a member that nobody has seen.
		defer b.killGroup()
		return b.handover.Kill(ctx, func(ctx context.Context) error {
			err := b.Tree.Kill(ctx)
			if err != nil && !b.guard.Active() {
				b.killGroup()
			}
			return err
		})
	})
}

// killGroup kills what can be reached without a scan: the root, and its group unless that
// may hold others.
func (b *tree) killGroup() {
	_ = b.root.Signal(os.Kill) // it may have exited
	if !b.Tree.MixedGroup() {
		b.root.KillGroup()
	}
}

func (b *tree) Close() error {
	return b.CloseOnce(b.Kill, func(_ time.Time, emptied bool) error {
		if emptied {
			b.guard.Close()
		} else { // the guard gets a last try, when the host ends
			survivors, _ := b.Tree.Members()
			b.inform(members.IDs(survivors))
		}
		b.Tree.Job.Close()
		if b.Started() {
			poller.remove(b)
			b.unfollow()
			b.reap()
		}
		return nil
	})
}

func (b *tree) reap() {
	b.Tree.RootReaped()
	b.root.Reap()
}

func (b *tree) Release() error {
	err := b.LetGo()
	if err == nil {
		b.guard.Close()
	}
	return err
}

// RootStatus implements backend.Own.
func (b *tree) RootStatus() (syscall.WaitStatus, syscall.Rusage, bool) { return b.root.Status() }

func (b *tree) Usage() (driver.Usage, error) {
	if b.root == nil {
		return driver.Usage{}, backend.ErrNotStarted
	}
	if _, err := b.Members(); err != nil {
		return driver.Usage{}, err
	}
	if !b.Live() {
		b.reap() // some systems give the root's usage no sooner
	}
	seen := b.Tree.Usage()
	cpu, resident := b.root.Usage()
	return backend.Partial(max(cpu, seen.CPU), max(resident, seen.Resident)), nil
}
