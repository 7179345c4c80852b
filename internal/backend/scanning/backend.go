//go:build unix

// Package tracked is the Unix backend that finds its members in the process
// table. The pgroup and polling drivers both build on it.
package tracked

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/backend/child"
	"github.com/goproctree/go-proctree/internal/contract"
	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/environ"
	"github.com/goproctree/go-proctree/internal/guard"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// Options are what the two drivers choose.
type Options struct {
	NoMarker bool
	// Poll polls for the root's exit, and scans the table in the background to
	// remember members before they lose their parents.
	Poll bool
}

// Open implements driver.Driver's method.
func Open(cfg driver.Config, opts Options) (driver.Backend, driver.Guarantees, error) {
	var none driver.Guarantees
	stop, err := contract.StopSignal(cfg)
	if err == nil {
		err = contract.RefuseLimits(cfg)
	}
	if err != nil {
		return nil, none, err
	}
	if err := proctable.Check(); err != nil {
		return nil, none, contract.Unavailable(err)
	}
	ward, err := guard.Enlist(cfg, stop)
	if err != nil {
		return nil, none, err
	}
	b := &backend{opts: opts, foreground: cfg.Foreground, stop: stop, ward: ward}
	b.Tree.Table = proctable.System
	// Only the marker lets the guard find a root whose host dies during Start.
	return b, driver.Guarantees{Graceful: true, Tracked: !opts.NoMarker, DiesWithHost: ward != nil && !opts.NoMarker}, nil
}

type backend struct {
	Follower
	opts       Options
	foreground bool
	stop       syscall.Signal
	ward       *guard.Ward

	used      atomic.Bool
	root      *child.Process // not reaped until the tree is over, so that its number stays ours
	informing sync.Mutex
	closeOnce sync.Once
}

func (b *backend) Start(ctx context.Context, spec *driver.Spec) (int, error) {
	if b.used.Swap(true) {
		return 0, contract.ErrUsed
	}
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	if !b.opts.Poll && child.JoinsGroup(spec.SysProcAttr) {
		return 0, contract.Unavailable(errors.New("SysProcAttr.Pgid puts the root in a group that is not the tree's own"))
	}
	marked := *spec
	if !b.opts.NoMarker {
		b.Tree.Token = environ.NewToken()
		marked.Env = environ.Mark(spec.Env, b.Tree.Token)
	}
	if err := b.inform(nil); err != nil {
		return 0, err
	}
	root, err := child.Start(&marked, child.Attr(spec.SysProcAttr, b.foreground))
	if err != nil {
		return 0, err
	}
	if err := b.adopt(root); err != nil {
		root.KillGroup()
		return 0, errors.Join(err, b.Close())
	}
	return root.Pid, nil
}

func (b *backend) adopt(root *child.Process) error {
	entry, err := proctable.System.Lookup(root.Pid)
	b.root, b.Tree.Root = root, proctable.ID{Pid: root.Pid, Start: entry.Start}
	if b.opts.Poll {
		root.Poll()
		poller.add(b)
	} else {
		root.Watch()
	}
	if err != nil && !proctable.Gone(err) { // gone if the host reaps every child
		return os.NewSyscallError("reading the root's identity", err)
	}
	return b.inform(nil)
}

func (b *backend) inform(members []proctable.ID) error {
	b.informing.Lock()
	defer b.informing.Unlock()
	return b.ward.Set(helper.Watch{Token: b.Tree.Token, Root: b.Tree.Root, Members: members, RootReaped: b.Over.Load()})
}

func ids(members []proctable.Entry) []proctable.ID {
	ids := make([]proctable.ID, len(members))
	for i, m := range members {
		ids[i] = m.ID
	}
	return ids
}

func (b *backend) Wait(ctx context.Context) (driver.Exit, error) {
	if b.root == nil {
		return driver.Exit{}, contract.ErrNotStarted
	}
	exit, err := b.root.Wait(ctx)
	if exit.Unknown && b.Live() {
		_, _ = b.Tree.Members() // the last moment at which the root's group is surely ours
	}
	return exit, err
}

// empty runs a step that returns nil once no member is alive. An empty tree
// stays empty, so nothing needs to scan for it again.
func (b *backend) empty(ctx context.Context, step func(track.Pause) error) error {
	if !b.Live() {
		return nil
	}
	err := step(contract.Pause(ctx))
	if err == nil {
		b.root.KillGroup() // for a member that forks and exits faster than any scan
		b.root.Hurry()
		b.Over.Store(true)
	}
	return err
}

func (b *backend) WaitEmpty(ctx context.Context) error { return b.empty(ctx, b.Tree.WaitEmpty) }

func (b *backend) Terminate(ctx context.Context) error {
	return b.empty(ctx, func(pause track.Pause) error { return b.Tree.Terminate(b.stop, pause) })
}

func (b *backend) Kill(ctx context.Context) error {
	if !b.Live() {
		return nil
	}
	// The group is within reach even while the table cannot be read.
	defer time.AfterFunc(250*time.Millisecond, b.root.KillGroup).Stop()
	err := b.empty(ctx, b.Tree.Kill)
	if err != nil {
		b.root.KillGroup()
	}
	return err
}

func (b *backend) Close() (err error) {
	b.closeOnce.Do(func() {
		b.used.Store(true)
		ctx, cancel := context.WithTimeout(context.Background(), contract.ClosePatience)
		defer cancel()
		err = b.Kill(ctx)
		if b.Over.Store(true); err == nil {
			b.ward.Close()
		} else { // the guard gets a last try, when the host ends
			survivors, _ := b.Tree.Members()
			_ = b.inform(ids(survivors))
		}
		if b.root != nil {
			poller.remove(b)
			b.reap()
			if err == nil {
				_, _ = b.root.Wait(ctx)
			}
		}
	})
	return err
}

func (b *backend) reap() {
	b.Tree.RootReaped()
	b.root.Reap()
}

func (b *backend) Release() error {
	err := b.LetGo()
	if err == nil {
		b.ward.Close()
	}
	return err
}

func (b *backend) SignalRoot(sig os.Signal) error {
	if b.root == nil {
		return contract.ErrNotStarted
	}
	return b.root.Signal(sig)
}

func (b *backend) Usage() (driver.Usage, error) {
	if b.root == nil {
		return driver.Usage{}, contract.ErrNotStarted
	}
	if _, err := b.Members(); err != nil {
		return driver.Usage{}, err
	}
	if !b.Live() {
		b.reap() // some systems give the root's usage no sooner
	}
	seen := b.Tree.Usage()
	cpu, resident := b.root.Usage()
	return contract.Partial(max(cpu, time.Duration(seen.CPU)), max(resident, seen.Resident)), nil
}
