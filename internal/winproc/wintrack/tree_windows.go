// Package wintrack follows a Windows process tree through the process table. It
// knows a member by its parent or by a marker in its environment, and holds it by
// a handle from then on.
package wintrack

import (
	"context"
	"errors"
	"time"

	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/winproc"
)

const (
	firstPause   = time.Millisecond
	longestPause = 50 * time.Millisecond

	// settleScans is how many scans an empty tree can need to show that it is.
	settleScans = 3

	// mostMisses bounds how often markers that could not be read are waited for.
	// On a busy machine there are always new ones, mostly strangers'.
	mostMisses = 3
	startPause = 5 * time.Millisecond
)

// A Tree is a root and the processes found to belong to it. Its methods are safe
// for concurrent use. A nil Tree has no members.
type Tree struct {
	scanner *scanner
	tracker *tracker
}

// Follow tracks root's descendants, and the younger processes whose marker holds
// token, if that is not empty. It scans now and then until Forget, to see members
// before their parents exit. The caller keeps root open until then. What sieve
// spares is no member.
func Follow(root *winproc.Process, token string, sieve *winproc.Sieve) (*Tree, error) {
	return hostScanner.follow(root, token, sieve)
}

// OnDemand is Follow for a tree that is unlikely to need it. It scans only when
// asked, and reads only the markers of processes whose parent has gone.
func OnDemand(root *winproc.Process, token string, sieve *winproc.Sieve) (*Tree, error) {
	return onDemandScanner.follow(root, token, sieve)
}

func (s *scanner) follow(root *winproc.Process, token string, sieve *winproc.Sieve) (*Tree, error) {
	id, err := root.ID()
	if err != nil {
		return nil, err
	}
	return s.add(newTracker(id, borrowed{root}, token, sieve)), nil
}

// borrowed is a handle that its owner needs after the tracker is done.
type borrowed struct{ *winproc.Process }

func (borrowed) Close() {}

// Forget gives up the handles, and leaves the tree without members for good.
func (t *Tree) Forget() {
	if t != nil {
		t.scanner.remove(t.tracker)
	}
}

// withTracker runs f between scans.
func (t *Tree) withTracker(f func(*tracker)) {
	if t != nil {
		t.scanner.locked(func() { f(t.tracker) })
	}
}

// Survey scans once, so that the members alive now are known from here on.
func (t *Tree) Survey() {
	if t != nil {
		_ = t.scanner.scan() // the next call that needs a scan reports it
	}
}

// Members lists the living members, without console hosts. To rule out a member
// that is still starting, it may wait until ctx ends.
func (t *Tree) Members(ctx context.Context) ([]winproc.ID, error) { return t.living(ctx, false) }

// living scans until it has found a living member or is sure that there is none.
func (t *Tree) living(ctx context.Context, withConsoles bool) (ids []winproc.ID, err error) {
	if t == nil {
		return nil, nil
	}
	var awaited time.Time // the markers missed up to then are being waited for
	for scans, misses := 1, 0; ; scans++ {
		if err := t.scanner.scan(); err != nil {
			return nil, err
		}
		var settled bool
		var missedSince time.Time
		t.withTracker(func(k *tracker) {
			ids, settled = k.living(withConsoles)
			missedSince = k.missedSince
		})
		switch {
		case len(ids) > 0, settled && missedSince.IsZero():
			return ids, nil
		case !settled && scans >= settleScans && ctx.Err() != nil:
			return nil, ctx.Err() // members die and breed faster than a scan
		case !settled:
			continue
		case missedSince.After(awaited) && misses == mostMisses:
			return nil, nil
		case missedSince.After(awaited):
			misses, awaited = misses+1, time.Now()
		}
		if wait.Sleep(ctx, startPause) != nil {
			return nil, nil //nolint:nilerr // a stranger that is starting must not fail the call
		}
	}
}

// Open returns a handle to each living member. The caller closes them.
func (t *Tree) Open(ctx context.Context) (members []*winproc.Process, failed error) {
	ids, failed := t.Members(ctx)
	for _, id := range ids {
		p, err := winproc.OpenID(id)
		if err == nil {
			members = append(members, p)
		}
		failed = errors.Join(failed, winproc.UnlessDone(err))
	}
	return members, failed
}

// WaitEmpty returns nil once no member is alive. It asks for no scan while a
// handle shows that one is.
func (t *Tree) WaitEmpty(ctx context.Context) error {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		var busy bool
		t.withTracker(func(k *tracker) { busy = k.anyHeldAlive() })
		if !busy {
			if ids, err := t.Members(ctx); err != nil || len(ids) == 0 {
				return err
			}
		}
		if err := wait.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// Kill forces every member to exit, and returns nil once none is alive.
func (t *Tree) Kill(ctx context.Context) error {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		// The scan comes first: a kill can take an unseen parent with it, through a console
		// or a job, and hide that parent's children. If it fails, the known are still killed.
		ids, err := t.living(ctx, true)
		_ = t.killKnown()
		if err != nil || len(ids) == 0 {
			return err
		}
		if err := wait.Sleep(ctx, pause); err != nil {
			t.Survey() // for children born since the scan
			return errors.Join(err, t.killKnown())
		}
	}
}

// KillOnce kills the members that are alive now, and does not wait for them.
func (t *Tree) KillOnce(ctx context.Context) error {
	_, err := t.Members(ctx)
	return errors.Join(err, t.killKnown())
}

func (t *Tree) killKnown() (refusals error) {
	t.withTracker(func(k *tracker) { refusals = k.kill() })
	return refusals
}

// Usage returns the CPU time of every member that was seen, and the largest sum
// of their working sets.
func (t *Tree) Usage() (cpu time.Duration, peakResident int64, err error) {
	if t != nil {
		err = t.scanner.scan()
	}
	t.withTracker(func(k *tracker) { cpu, peakResident = k.cpu, k.peakResident })
	return cpu, peakResident, err
}

// Pids returns the process ids in ids.
func Pids(ids []winproc.ID) []int {
	pids := make([]int, len(ids))
	for i, id := range ids {
		pids[i] = id.Pid
	}
	return pids
}
