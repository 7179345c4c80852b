//go:build unix

package members

import (
	"context"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/wait"
)

const (
	minPause = 100 * time.Microsecond
	maxPause = 10 * time.Millisecond

	// rescanAfter bounds a wait for known members, so that newcomers are noticed.
	rescanAfter = 100 * time.Millisecond
)

// WaitEmpty returns nil once no member is alive.
func (t *Tree) WaitEmpty(ctx context.Context) error {
	for {
		members, err := t.Members()
		if err != nil || len(members) == 0 {
			return err
		}
		if _, err := t.await(ctx, members, isDead); err != nil {
			return err
		}
	}
}

// Suspend stops members until a scan shows no new one. It does not insist on
// seeing each one stopped: the parent of a stopped vfork child never is.
func (t *Tree) Suspend(ctx context.Context) error {
	sent := map[proctable.ID]bool{}
	for {
		members, err := t.Members()
		if members = onlyNew(members, sent); err != nil || len(members) == 0 {
			return err
		}
		if err := t.Send(members, syscall.SIGSTOP); err != nil {
			return err
		}
		if _, err := t.await(ctx, members, func(e proctable.Entry) bool { return e.Dead || e.Stopped }); err != nil {
			return err
		}
	}
}

// await polls members, one at a time, until each is gone or reached is true of
// it, or until it is time for a new scan.
func (t *Tree) await(ctx context.Context, members []proctable.Entry, reached func(proctable.Entry) bool) (all bool, err error) {
	var waited time.Duration
	for next := minPause; len(members) > 0 && waited < rescanAfter; {
		last := members[len(members)-1] // the youngest tends to go last
		if e, err := t.Table.Lookup(last.Pid); proctable.Gone(err) || err == nil && (e.ID != last.ID || reached(e)) {
			members = members[:len(members)-1]
			continue
		}
		if err := wait.Sleep(ctx, next); err != nil {
			return false, err
		}
		waited += next
		next = min(max(waited/8, minPause), maxPause)
	}
	return len(members) == 0, nil
}

func isDead(e proctable.Entry) bool { return e.Dead }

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
