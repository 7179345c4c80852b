//go:build unix

package scanning

import (
	"context"
	"errors"
	"os"
	"sync"
	"syscall"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/early/members"
)

// A Follower gives a backend the methods that need only the process table.
type Follower struct {
	backend.Lifecycle
	Tree members.Tree

	mu        sync.Mutex // held to suspend, resume or let go
	suspended bool
}

// Members implements driver.Lister.
func (f *Follower) Members() ([]int, error) {
	if !f.Live() {
		return nil, nil
	}
	living, err := f.Tree.Members()
	return members.Pids(living), err
}

// Spared implements driver.Sparer.
func (f *Follower) Spared() []int { return f.Tree.Sieve.Programs() }

// Ask takes one step of a request.
func (f *Follower) Ask(request *members.Request) error {
	if !f.Live() {
		return request.Step(nil)
	}
	living, err := f.Tree.Members()
	if err != nil {
		return err
	}
	return request.Step(living)
}

// Signal implements half of driver.Signaler.
func (f *Follower) Signal(sig os.Signal) error {
	number, err := backend.Signal(sig)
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
	return f.Tree.Suspend(ctx, nil)
}

// Resume implements driver.Suspender.
func (f *Follower) Resume() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := f.Signal(syscall.SIGCONT)
	f.suspended = f.suspended && err != nil
	return err
}

// LetGo releases the tree. It first undoes a Suspend, which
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
	f.MarkReleased()
	return nil
}
