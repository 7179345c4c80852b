package cgroupv2

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/backend/child"
	"github.com/goproctree/go-proctree/internal/cgroup"
	"github.com/goproctree/go-proctree/internal/contract"
	"github.com/goproctree/go-proctree/internal/early/cgroupfs"
	"github.com/goproctree/go-proctree/internal/guard"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// rekillAfter is how often Kill repeats itself, for kernels on which one kill
// can miss a member.
const rekillAfter = 100 * time.Millisecond

type backend struct {
	dir        cgroupfs.Dir
	foreground bool
	limits     driver.Limits
	stop       syscall.Signal
	ward       *guard.Ward

	used     atomic.Bool
	made     bool // dir was created
	root     *child.Process
	over     atomic.Bool  // empty, released or closed: nothing more is signalled
	resident atomic.Int64 // of the largest member seen

	freezer   sync.Mutex // one call at a time may freeze and thaw
	closeOnce sync.Once
}

func (b *backend) live() bool { return b.root != nil && !b.over.Load() }

func (b *backend) Wait(ctx context.Context) (driver.Exit, error) {
	if b.root == nil {
		return driver.Exit{}, contract.ErrNotStarted
	}
	return b.root.Wait(ctx)
}

// WaitEmpty waits for the root first, which takes no timer. With enough
// privilege the root can also have moved itself to another cgroup.
func (b *backend) WaitEmpty(ctx context.Context) error {
	if !b.live() {
		return nil
	}
	if _, err := b.root.Wait(ctx); err != nil && !errors.Is(b.root.Signal(syscall.Signal(0)), os.ErrProcessDone) {
		return err
	}
	for b.live() {
		empty, err := awaitEvent(ctx, b.dir, "populated", 0)
		if err != nil {
			return err
		}
		if empty {
			b.over.Store(true)
		}
	}
	return nil
}

func (b *backend) Terminate(ctx context.Context) error {
	if err := b.withFreezer(func() error { return b.dir.Request(b.stop) }); err != nil {
		return err
	}
	return b.WaitEmpty(ctx)
}

// Kill keeps trying after a failure, as when the host is short of descriptors.
func (b *backend) Kill(ctx context.Context) error {
	for kill := b.dir.Kill; b.live(); kill = b.dir.KillEach {
		killErr := b.withFreezer(kill)
		if killErr != nil {
			b.root.KillGroup()
		}
		_ = b.root.Signal(os.Kill)
		round, cancel := context.WithTimeout(ctx, rekillAfter)
		err := b.WaitEmpty(round)
		if err != nil {
			<-round.Done()
		}
		cancel()
		if err != nil && ctx.Err() != nil {
			return errors.Join(killErr, err)
		}
	}
	return nil
}

func (b *backend) withFreezer(do func() error) error {
	b.freezer.Lock()
	defer b.freezer.Unlock()
	if !b.live() {
		return nil
	}
	if err := do(); !cgroupfs.Missing(err) { // missing if Close has overtaken the call
		return err
	}
	return nil
}

func (b *backend) Close() (err error) {
	b.closeOnce.Do(func() {
		b.used.Store(true)
		ctx, cancel := context.WithTimeout(context.Background(), contract.ClosePatience)
		defer cancel()
		err = b.Kill(ctx)
		b.over.Store(true)
		if err == nil && b.root != nil {
			_, _ = b.root.Wait(ctx)
		}
		if err == nil && b.made {
			err = b.dir.Remove()
		}
		if err == nil {
			b.ward.Close() // otherwise the guard gets a last try
		}
	})
	return err
}

// Release moves the members to the host's own cgroup, out of reach of the limits.
func (b *backend) Release() error {
	return b.withFreezer(func() error {
		own, err := cgroup.Own()
		if err != nil {
			return err
		}
		if err := b.dir.MoveAll(own); err != nil {
			return err
		}
		b.over.Store(true)
		return nil
	})
}

func (b *backend) Members() ([]int, error) {
	if !b.live() {
		return nil, nil
	}
	return b.dir.Pids()
}

func (b *backend) Signal(sig os.Signal) error {
	number, err := contract.Signal(sig)
	if err != nil || !b.live() {
		return err
	}
	return b.dir.Signal(number)
}

func (b *backend) SignalRoot(sig os.Signal) error {
	if b.root == nil {
		return contract.ErrNotStarted
	}
	return b.root.Signal(sig)
}

// Suspend holds the freezer only to ask, so that Terminate can overtake it.
func (b *backend) Suspend(ctx context.Context) error {
	if err := b.withFreezer(b.dir.Freeze); err != nil {
		return err
	}
	for b.live() {
		if frozen, err := awaitEvent(ctx, b.dir, "frozen", 1); frozen || err != nil {
			return err
		}
		if asked, err := b.dir.Value("cgroup.freeze", ""); err == nil && asked == 0 {
			return errors.New("the tree was resumed before it was suspended")
		}
	}
	return nil
}

func (b *backend) Resume() error { return b.withFreezer(b.dir.Thaw) }
