package reaper

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/backend/child"
	"github.com/goproctree/go-proctree/internal/backend/scanning"
	"github.com/goproctree/go-proctree/internal/contract"
	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/helperctl"
	"github.com/goproctree/go-proctree/proctree/driver"
)

var errHelperDied = errors.New("the tree's helper process was killed, so members may have escaped")

// backend does its own scanning and signalling. The helper reaps and reports.
type backend struct {
	tracked.Follower
	foreground bool
	ladder     helper.Ladder

	used   atomic.Bool
	asked  atomic.Bool // the helper has been asked to kill
	helper *helperexec.Process

	rootGone chan struct{} // exit or exitErr is set
	exit     driver.Exit
	exitErr  error

	silent  context.Context // ends when the helper has no more to say
	lateErr error           // set before that, if it died after the root; Close reports it

	mu    sync.Mutex
	usage driver.Usage // the most seen so far

	watchers  sync.WaitGroup
	closeOnce sync.Once
}

func (b *backend) follow(process *helperexec.Process, root proctable.ID) {
	b.helper, b.rootGone = process, make(chan struct{})
	b.Tree.Table, b.Tree.Root, b.Tree.Reaper = proctable.System, root, process.ID
	silent, fallSilent := context.WithCancel(context.Background())
	b.silent = silent
	b.watchers.Go(func() {
		defer fallSilent()
		b.listen()
	})
	b.watchers.Go(b.wakeHelperForRoot)
}

// wakeHelperForRoot makes sure that a helper which has been stopped still reports
// the root's exit. Short runs are over before it costs anything.
func (b *backend) wakeHelperForRoot() {
	if contract.Sleep(b.silent, reportPatience) != nil {
		return
	}
	child.AwaitPidfd(b.silent, b.Tree.Root.Pid, func() bool {
		entry, err := proctable.System.Lookup(b.Tree.Root.Pid)
		return err != nil || entry.Dead || entry.ID != b.Tree.Root
	})
	b.wakeHelper()
}

func (b *backend) listen() {
	var reaped helper.Reaped
	if helper.Receive(b.helper.Socket, &reaped) != nil {
		_, _ = b.Members() // while parents and the group still tell who belongs
		b.exitErr = errHelperDied
		close(b.rootGone)
		return
	}
	b.Tree.RootReaped()
	b.record(reaped.CPU, reaped.Resident, false)
	b.exit = child.ExitOf(reaped.Status)
	close(b.rootGone)

	if helper.Receive(b.helper.Socket, &reaped) == nil {
		b.record(reaped.CPU, reaped.Resident, true)
		b.Over.Store(true)
	} else if b.Live() && !b.asked.Load() { // a helper that has killed for us may just exit
		b.lateErr = errHelperDied
	}
}

func (b *backend) Wait(ctx context.Context) (driver.Exit, error) {
	if b.helper == nil {
		return driver.Exit{}, contract.ErrNotStarted
	}
	if err := contract.Await(ctx, b.rootGone); err != nil {
		return driver.Exit{}, err
	}
	return b.exit, b.exitErr
}

// WaitEmpty takes the helper's word, and scans only if ctx ends first or the
// helper has died.
func (b *backend) WaitEmpty(ctx context.Context) error {
	if !b.Live() {
		return nil
	}
	if err := contract.Await(ctx, b.silent.Done()); err != nil {
		// The helper's word may be on its way.
		if pids, scanErr := b.Members(); scanErr != nil || len(pids) > 0 {
			return err
		}
		b.wakeHelper()
		select {
		case <-b.silent.Done():
		case <-time.After(reportPatience):
			return err
		}
	}
	if !b.Live() {
		return nil
	}
	return b.Tree.WaitEmpty(contract.Pause(ctx))
}

// reportPatience is how long the helper gets to confirm that a scan found nobody.
const reportPatience = 100 * time.Millisecond

func (b *backend) Terminate(ctx context.Context) error {
	if !b.Live() {
		return nil
	}
	members, err := b.Tree.Members()
	if err != nil {
		return err
	}
	b.Tree.Request(members, b.ladder.Signal)
	b.wakeHelper()
	return b.WaitEmpty(ctx)
}

func (b *backend) Kill(ctx context.Context) error {
	// The helper has descriptors of its own to scan with, when the host has none.
	defer time.AfterFunc(250*time.Millisecond, b.askHelperToKill).Stop()
	if b.Live() && b.silent.Err() == nil {
		b.Tree.KillGroup(b.pause(ctx)) // for most trees, that is all
	}
	for b.Live() {
		orphaned := b.silent.Err() != nil
		if err := b.Tree.Kill(b.pause(ctx)); b.Live() && (err != nil || orphaned) {
			return err
		}
		// A scan can miss a member that is changing parents; the helper cannot.
		b.wakeHelper()
		if err := b.pause(ctx)(int64(10 * time.Millisecond)); b.Live() && err != nil {
			return err
		}
	}
	return nil
}

func (b *backend) askHelperToKill() {
	if b.Live() && !b.asked.Swap(true) {
		_ = helper.Send(b.helper.Socket, &helper.Ladder{})
	}
}

// pause also ends, with an error, the moment the helper reports an empty tree.
func (b *backend) pause(ctx context.Context) track.Pause {
	return func(nanos int64) error {
		silent := b.silent.Done()
		if b.silent.Err() != nil && b.Live() {
			silent = nil
		}
		select {
		case <-time.After(time.Duration(nanos)):
		case <-silent:
		case <-ctx.Done():
		}
		if !b.Live() {
			return os.ErrProcessDone
		}
		return ctx.Err()
	}
}

// wakeHelper undoes a member's SIGSTOP, the one signal short of SIGKILL that the
// helper cannot ignore.
func (b *backend) wakeHelper() {
	if b.Live() {
		_ = proctable.System.Signal(b.helper.ID, syscall.SIGCONT)
	}
}

func (b *backend) Close() (err error) {
	b.closeOnce.Do(func() {
		if b.used.Store(true); b.helper == nil {
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), contract.ClosePatience)
		defer cancel()
		err = b.Kill(ctx)
		b.Over.Store(true)
		b.helper.End()
		b.watchers.Wait()
		err = errors.Join(err, b.lateErr)
	})
	return err
}

// Release kills the helper, whose orphans pass to the next subreaper or to init.
func (b *backend) Release() error {
	if !b.Live() {
		return nil
	}
	_, _ = b.Usage()
	if err := b.LetGo(); err != nil {
		return err
	}
	if err := proctable.System.Signal(b.helper.ID, syscall.SIGKILL); !proctable.Gone(err) {
		return err
	}
	return nil
}

func (b *backend) SignalRoot(sig os.Signal) error {
	number, err := contract.Signal(sig)
	switch {
	case err != nil:
		return err
	case b.helper == nil:
		return contract.ErrNotStarted
	}
	if err = proctable.System.Signal(b.Tree.Root, number); proctable.Gone(err) {
		return os.ErrProcessDone
	}
	return os.NewSyscallError("kill", err)
}
