//go:build unix

package members

import (
	"context"
	"slices"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/wait"
)

const (
	// exitsPerWait is how many processes surely exit during one proctable.ExitsSoon.
	// maxWaits of those in vain take about rescanAfter.
	exitsPerWait = 10
	maxWaits     = 32

	// maxSuspendRounds bounds the chase of members that cannot be stopped, yet fork.
	maxSuspendRounds = 16
)

// WaitEmpty returns nil once no member is alive.
func (t *Tree) WaitEmpty(ctx context.Context) error {
	for {
		members, err := t.Members()
		if err != nil || len(members) == 0 {
			return err
		}
		if _, err := t.awaitDeaths(ctx, members); err != nil {
			return err
		}
	}
}

// Suspend stops members until a scan shows no new one, so that a fork under way completes first.
// choose, if not nil, picks those to stop from each scan's new members.
func (t *Tree) Suspend(ctx context.Context, choose func(fresh []proctable.Entry) []proctable.Entry) (refused error) {
	sent, deadline := map[proctable.ID]bool{}, time.Now().Add(suspendLimit)
	for round := 0; refused == nil || round < maxSuspendRounds; round++ {
		members, err := t.Members()
		if err != nil {
			return err
		}
		fresh := onlyNew(members, sent)
		if len(fresh) > 0 && choose != nil {
			fresh = choose(fresh)
		}
		if len(fresh) == 0 {
			break
		}
		missed, err := t.sendAll(fresh, syscall.SIGSTOP)
		if refused == nil {
			refused = err
		}
		running := setOf(IDs(missed))
		if _, err := t.await(ctx, fresh, time.Until(deadline), func(was, now proctable.Entry) bool {
			return running[was.ID] || t.hasStopped(was, now, members)
		}); err != nil {
			return err
		}
	}
	return refused
}

// hasStopped also stops a member that left its group before the group's signal.
func (t *Tree) hasStopped(was, now proctable.Entry, members []proctable.Entry) bool {
	if now.Group != was.Group {
		t.Expire()
		_ = t.Table.Signal(now.ID, syscall.SIGSTOP)
	}
	return now.Stopped || now.Dead || now.Exiting || slices.ContainsFunc(members, func(m proctable.Entry) bool { return t.isVforkedBy(m, now) })
}

// isVforkedBy reports whether child is stopped, and seems to share the memory of its parent. That
// can then neither fork nor stop.
func (t *Tree) isVforkedBy(child, parent proctable.Entry) bool {
	if child.Parent != parent.Pid || child.Name != parent.Name {
		return false
	}
	now, err := t.Table.Lookup(child.Pid)
	return err == nil && now.Stopped && now.Name == parent.Name && now.Resident == parent.Resident
}

// awaitDeaths waits for members until it is time for a new scan, and reports whether all have died.
func (t *Tree) awaitDeaths(ctx context.Context, members []proctable.Entry) (all bool, err error) {
	// The more of them there are, the longer each may wait for its turn to exit.
	left := members
	for waits := min(1+len(left)/exitsPerWait, maxWaits); waits > 0 && len(left) > 0 && t.Table == proctable.System && ctx.Err() == nil; {
		if last := len(left) - 1; proctable.ExitsSoon(left[last].Pid) {
			left = left[:last]
		} else {
			waits--
		}
	}
	left, err = t.await(ctx, left, rescanAfter, func(_, now proctable.Entry) bool { return now.Dead })
	t.noteDeaths(members[len(left):])
	return len(left) == 0, err
}

// await polls members, from the last, until each is gone or reached is true of it, or limit has
// passed. It returns those that it has not got past.
func (t *Tree) await(ctx context.Context, members []proctable.Entry, limit time.Duration, reached func(was, now proctable.Entry) bool) ([]proctable.Entry, error) {
	for began := time.Now(); len(members) > 0; {
		last := members[len(members)-1] // the youngest tends to go last
		if e, err := t.Table.Lookup(last.Pid); proctable.Gone(err) || err == nil && (e.ID != last.ID || reached(last, e)) {
			members = members[:len(members)-1]
			continue
		}
		waited := time.Since(began)
		if waited >= limit {
			break
		}
		if err := wait.Sleep(ctx, min(max(waited/8, minPause), maxPause)); err != nil {
			return members, err
		}
	}
	return members, nil
}

// onlyNew returns the members that are not in seen, and adds them to it.
func onlyNew(members []proctable.Entry, seen map[proctable.ID]bool) []proctable.Entry {
	var fresh []proctable.Entry
	for _, m := range members {
		if !seen[m.ID] {
			seen[m.ID] = true
			fresh = append(fresh, m)
		}
	}
	return fresh
}
