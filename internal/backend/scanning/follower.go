//go:build unix

package tracked

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/goproctree/go-proctree/internal/contract"
	"github.com/goproctree/go-proctree/internal/early/members"
)

// A Follower gives a backend the methods that need only the process table.
type Follower struct {
	Tree track.Tree
	Over atomic.Bool // empty, released or closed: nothing more is signalled

	mu        sync.Mutex // held to suspend, resume or let go
	suspended bool
}

// Live reports whether the tree has started and is not over.
func (f *Follower) Live() bool { return f.Tree.Root.Pid != 0 && !f.Over.Load() }

// Members implements driver.Lister.
func (f *Follower) Members() ([]int, error) {
	if !f.Live() {
		return nil, nil
	}
	members, err := f.Tree.Members()
	pids := make([]int, len(members))
	for i, m := range members {
		pids[i] = m.Pid
	}
	return pids, err
}

// Signal implements half of driver.Signaler.
func (f *Follower) Signal(sig os.Signal) error {
	number, err := contract.Signal(sig)
	if err != nil || !f.Live() {
		return err
	}
	return f.Tree.Signal(number)
}

// Suspend implements driver.Suspender.
func (f *Follower) Suspend(ctx context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.Live() {
		return nil
	}
	f.suspended = true
	return f.Tree.Suspend(contract.Pause(ctx))
}

// Resume implements driver.Suspender.
func (f *Follower) Resume() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := f.Signal(syscall.SIGCONT)
	f.suspended = f.suspended && err != nil
	return err
}

// LetGo makes the tree over without ending it. It first undoes a Suspend, which
// nothing could do afterwards.
func (f *Follower) LetGo() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.suspended {
		// A member that we may not signal is not one that we stopped.
		if err := f.Signal(syscall.SIGCONT); err != nil && !errors.Is(err, syscall.EPERM) {
			return err
		}
	}
	f.Over.Store(true)
	return nil
}
