//go:build darwin || freebsd || linux || netbsd || openbsd

package attached

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// rescanAfter bounds a wait for known members, so that newcomers are noticed.
const rescanAfter = 100 * time.Millisecond

// system is the real table. On Linux it is also a stamper and an exitWaiter.
type system struct{ proctable.Table }

// A Tree is a running process and its proven descendants.
type Tree struct {
	cfg      driver.Config
	stop     syscall.Signal
	describe Describer
	refusal  error // why the tree is never signalled, or nil

	mu sync.Mutex // held for each look at the tree, and while it is frozen
	*descent
}

// Open takes hold of pid, or returns [os.ErrProcessDone].
func Open(pid int, cfg driver.Config, describe Describer) (*Tree, driver.Guarantees, error) {
	if err := proctable.Check(); err != nil {
		return nil, driver.Guarantees{}, err
	}
	t, err := open(system{proctable.System}, os.Getpid(), pid, cfg, describe)
	return t, driver.Guarantees{Graceful: true}, err
}

func open(table proctable.Table, host, pid int, cfg driver.Config, describe Describer) (*Tree, error) {
	stop, err := backend.StopSignal(cfg)
	if err != nil {
		return nil, err
	}
	root, err := table.Lookup(pid)
	if proctable.Gone(err) || root.Dead {
		return nil, os.ErrProcessDone
	} else if err != nil {
		return nil, err
	}
	t := &Tree{cfg: cfg, stop: stop, describe: describe}
	exempt := ancestry(table, host)
	switch {
	case pid <= 1:
		t.refusal = errSystem
	case pid == host:
		t.refusal = errSelf
	case exempt[pid]:
		t.refusal = errAncestor
	}
	if t.refusal != nil {
		exempt = map[int]bool{host: true}
	}
	t.descent = newDescent(table, root, exempt)
	t.sieve.Keep = backend.Keep(cfg)
	t.sieve.Root = pid
	return t, t.scan()
}

// ancestry returns pid and its ancestors.
func ancestry(table proctable.Table, pid int) map[int]bool {
	line := map[int]bool{}
	for pid > 1 && !line[pid] {
		line[pid] = true
		e, _ := table.Lookup(pid)
		pid = e.Parent
	}
	return line
}

// Check returns why the tree may not be signalled, or nil.
func (t *Tree) Check() error {
	if t.refusal == nil && errors.Is(t.table.Signal(t.root, 0), syscall.EPERM) {
		return errForeign
	}
	return t.refusal
}

// Members implements [driver.Lister]. It may list some that have just exited.
func (t *Tree) Members() ([]int, error) {
	living, err := t.look(t.catchUp)
	return members.Pids(living), err
}

// Spared implements [driver.Sparer].
func (t *Tree) Spared() []int { return t.sieve.Programs() }

// Entries is Members, with what was last read of each. It has no helpers.
func (t *Tree) Entries() ([]proctable.Entry, error) {
	entries, err := t.look(t.catchUp)
	return slices.DeleteFunc(entries, members.IsHelper), err
}

// look returns the members after scan.
func (t *Tree) look(scan func() error) ([]proctable.Entry, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	err := scan()
	return t.living(), err
}

// WaitEmpty implements [driver.EmptyWaiter].
func (t *Tree) WaitEmpty(ctx context.Context) error {
	for {
		if empty, err := t.awaitRound(ctx); empty || err != nil {
			return err
		}
	}
}

// awaitRound waits a moment for the known members to die, and then looks for others.
func (t *Tree) awaitRound(ctx context.Context) (empty bool, err error) {
	members, _ := t.look(func() error { return nil })
	left := await(ctx, members, rescanAfter, t.dies)
	members, err = t.look(func() error {
		for _, dead := range members[len(left):] {
			if t.has(dead) {
				t.forget(dead.Pid)
			}
		}
		return t.scanAfter(left)
	})
	if err != nil || len(members) == 0 {
		return err == nil, err
	}
	return false, ctx.Err()
}

// scanAfter looks for newcomers after an await, and at all again if that gave up.
func (t *Tree) scanAfter(left []proctable.Entry) error {
	if len(left) > 0 {
		return t.scan()
	}
	return t.catchUp()
}

// Close lets go of the tree, and ends nothing.
func (t *Tree) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	clear(t.members)
	clear(t.sessions)
	clear(t.groups)
	clear(t.marks)
	t.lineage.keepOnly(nil)
	t.stamp.discard()
	return nil
}
