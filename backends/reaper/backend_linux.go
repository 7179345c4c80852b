package reaper

import (
	"context"
	"errors"
	"sync"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/backend/helperctl"
	"github.com/goproctree/go-proctree/internal/backend/scanning"
	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/stop"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/proctree/driver"
)

const (
	// reportLimit is how long the helper gets to confirm that a scan found nobody.
	reportLimit = 100 * time.Millisecond

	// firstScan is how long after the root's exit the helper's word is usually here.
	firstScan = 20 * time.Millisecond
)

var errHelperDied = errors.New("the tree's helper process was killed, so members may have escaped")

// A tree does its own scanning and signalling. The helper reaps, and reports twice: when the
// root has exited, and when no member is left. Only that second report proves the tree empty,
// since a scan can miss a member that is changing parents. It never comes while a spared process
// lives, and a scan must then do. If the helper is killed, scans are all that is left.
type tree struct {
	scanning.Follower
	foreground bool
	watch      helper.Watch // as it is at Start

	helper   *link
	handover helperctl.Handover
	watchers sync.WaitGroup
	breach   error // set before helper.gone ends, if the helper died with the tree live

	mu    sync.Mutex
	usage driver.Usage // the most seen so far
}

var _ backend.Own = (*tree)(nil)

// follow takes up a tree whose root has started.
func (b *tree) follow(process *helperctl.Process, root proctable.ID) {
	b.watch.Root = root
	b.helper = newLink(process, b.watch)
	b.Tree.Table, b.Tree.Root, b.Tree.Reaper = proctable.Below(process.ID), root, process.ID
	b.Tree.Sieve.Keep = b.watch.Policy.Keep
	b.Tree.Sieve.Root = root.Pid
	b.Tree.NoteLook(time.Now())
	b.handover = helperctl.NewHandover(b.helper)
	b.MarkStarted(b.helper)
	b.watchers.Go(b.helper.wakeForRoot)
	b.watchers.Go(b.listen)
}

// LeaveRoot implements backend.Own. The root is the helper's child.
func (*tree) LeaveRoot() bool { return false }

// SetFate implements backend.Own.
func (b *tree) SetFate(f stop.Fate) {
	if !b.Started() {
		b.watch.Fate = f
		return
	}
	b.helper.Update(func(w *helper.Watch) { w.Fate = f })
}

// listen follows the helper through its states.
func (b *tree) listen() {
	defer b.helper.markGone()
	state := b.helper.receive()
	if state == helperLost && b.Live() {
		_, _ = b.Tree.AdoptGroup() // while parents and the group still tell who belongs
	}
	b.Tree.RootReaped()
	close(b.helper.rootGone)

	if state == rootReaped {
		state = b.helper.receive()
	}
	if state == allReaped {
		b.MarkEmpty()
	} else if b.Live() {
		b.breach = errHelperDied
	}
}

// RootStatus implements backend.Own.
func (b *tree) RootStatus() (status syscall.WaitStatus, usage syscall.Rusage, ok bool) {
	if b.Started() {
		if _, report := b.helper.snapshot(); report != nil {
			return report.Status, report.Usage, true
		}
	}
	return status, usage, false
}

// WaitEmpty takes the helper's word. That never comes while a spared process lives, so
// once the root has gone it also scans, at growing intervals.
func (b *tree) WaitEmpty(ctx context.Context) error {
	if b.Live() {
		_ = wait.For(ctx, b.helper.rootGone)
	}
	for pause := firstScan; b.Live() && b.helper.gone.Err() == nil; pause *= 2 {
		soon, cancel := context.WithTimeout(ctx, pause)
		err := wait.For(soon, b.helper.gone.Done())
		cancel()
		if err == nil {
			break
		}
		living, err := b.Tree.Members()
		switch {
		case err == nil && b.Tree.Sieve.Sparing():
			return b.leaveSpared(ctx, b.Tree.WaitEmpty(ctx))
		case err == nil && len(living) == 0: // the helper's word is on its way
			b.helper.wake()
			wait.AtMost(reportLimit, b.helper.gone.Done())
		}
		if ctx.Err() != nil && b.helper.gone.Err() == nil {
			return ctx.Err()
		}
	}
	if !b.Live() {
		return nil
	}
	return b.Tree.WaitEmpty(ctx)
}

// leaveSpared follows a wait or a kill that returned err. If only spared processes remain, the
// tree is over once the root's exit is known. Close then ends the helper, which lets them go.
func (b *tree) leaveSpared(ctx context.Context, err error) error {
	if err != nil {
		return err
	}
	b.helper.wake()
	if !wait.AtMost(reportLimit, b.helper.rootGone) {
		if err := wait.For(ctx, b.helper.rootGone); err != nil {
			return err
		}
	}
	_, _ = b.Usage() // while the helper can be read
	b.MarkEmpty()
	return nil
}

func (b *tree) Terminate(ctx context.Context) error {
	if !b.Live() {
		return nil
	}
	request := &members.Request{Policy: b.watch.Policy.Request, Tree: &b.Tree}
	return b.handover.Terminate(ctx, request, b.Ask, func(ctx context.Context) error {
		b.helper.wake()
		return b.WaitEmpty(ctx)
	})
}

func (b *tree) Kill(ctx context.Context) error {
	if !b.Live() {
		return nil
	}
	b.MarkKilling()
	if b.helper.gone.Err() == nil {
		err := b.handover.Kill(ctx, b.killWithHelper)
		if b.helper.gone.Err() == nil {
			return err
		}
	}
	if !b.Live() {
		return nil
	}
	return b.Tree.Kill(ctx)
}

// killWithHelper kills until the helper has gone or ctx ends. A scan can miss a
// member that is changing parents; the helper cannot.
func (b *tree) killWithHelper(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(b.helper.gone, cancel)()

	if !b.helper.asked() { // a tree that outlasts a request may hold an inner host, which must die last
		b.Tree.KillGroup(ctx) // for most trees, that is all
	}
	for b.helper.gone.Err() == nil {
		err := b.Tree.Kill(ctx)
		if err == nil && b.Tree.Sieve.Sparing() {
			return b.leaveSpared(ctx, nil)
		}
		if err == nil {
			b.helper.wake()
			err = wait.Sleep(ctx, 10*time.Millisecond)
		}
		if err != nil && b.helper.gone.Err() == nil {
			return err
		}
	}
	return nil
}

func (b *tree) Close() error {
	return b.CloseOnce(b.Kill, func(time.Time, bool) error {
		if !b.Started() {
			return nil
		}
		if b.Released() && b.watch.Policy.DeathSignal != 0 {
			go func() {
				<-b.helper.rootGone
				b.helper.Dismiss()
			}()
			return nil
		}
		b.helper.Dismiss()
		b.watchers.Wait()
		return b.breach
	})
}

// Release kills the helper, whose orphans pass to the next subreaper or to init. For
// a root with a Pdeathsig that would stand for the host's death, so its helper
// stays until it exits.
func (b *tree) Release() error {
	if !b.Live() {
		return nil
	}
	_, _ = b.Usage()
	if err := b.LetGo(); err != nil {
		return err
	}
	if b.watch.Policy.DeathSignal != 0 {
		b.SetFate(stop.Fate{Outlives: true})
		return nil
	}
	if err := proctable.System.Signal(b.helper.ID, syscall.SIGKILL); !proctable.Gone(err) {
		return err
	}
	return nil
}
