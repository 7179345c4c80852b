//go:build darwin || freebsd || linux || netbsd || openbsd

package attached

import (
	"context"
	"time"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

const (
	minPause = 100 * time.Microsecond
	maxPause = 10 * time.Millisecond
)

// An exitWaiter is a table that can be woken by an exit.
type exitWaiter interface {
	// awaitExit reports whether no living process has pid, or none does within
	// limit. If it cannot tell, it fails at once.
	awaitExit(pid int, limit time.Duration) (bool, error)
}

// A condition reports whether m has come to some state. It takes about pause to
// say no.
type condition func(m proctable.Entry, pause time.Duration) bool

// await goes through members from the last, until reached is true of each, or ctx
// ends, or patience runs out. It returns those that it has not got past.
func await(ctx context.Context, members []proctable.Entry, patience time.Duration, reached condition) []proctable.Entry {
	for began := time.Now(); len(members) > 0; {
		if reached(members[len(members)-1], min(max(time.Since(began)/4, minPause), maxPause)) {
			members = members[:len(members)-1]
		} else if time.Since(began) > patience || ctx.Err() != nil {
			break
		}
	}
	return members
}

// polling is the condition that a member is gone, or that is holds of it.
func (t *Tree) polling(is func(proctable.Entry) bool) condition {
	return func(m proctable.Entry, pause time.Duration) bool {
		e, err := t.table.Lookup(m.Pid)
		if proctable.Gone(err) || err == nil && (!e.Is(m.ID) || is(e)) {
			return true
		}
		time.Sleep(pause)
		return false
	}
}

// dies is the condition that a member is dead.
func (t *Tree) dies(m proctable.Entry, pause time.Duration) bool {
	if table, ok := t.table.(exitWaiter); ok {
		switch exited, err := table.awaitExit(m.Pid, maxPause); {
		case exited:
			return true
		case err == nil:
			pause = 0 // it remains to see whether the pid is still the member's
		}
	}
	return t.polling(func(e proctable.Entry) bool { return e.Dead })(m, pause)
}
