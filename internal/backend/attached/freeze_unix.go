//go:build darwin || freebsd || linux || netbsd || openbsd

package attached

import (
	"context"
	"slices"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/environ"
	"github.com/goproctree/go-proctree/internal/helperctl"
)

const (
	// A tree with a member younger than this may be forking right now.
	breedingAge = 500 * time.Millisecond

	// stopPatience is how long members get to stop. On a busy machine they must
	// first be scheduled.
	stopPatience = time.Second

	// freezeRounds bounds the chase of members that cannot be stopped, yet fork.
	freezeRounds = 16
)

func (t *Tree) breeding() bool {
	var youngest proctable.Entry
	for _, m := range t.members {
		if m.Start >= youngest.Start {
			youngest = m
		}
	}
	if youngest.Pid == 0 {
		return false
	}
	_, started := t.describe(youngest.Pid) // zero if it has gone already
	return started.IsZero() || time.Since(started) < breedingAge
}

// atRest reports whether every child to come will bear the stamp, which makes a
// freeze needless. A fork that began before its parent was stamped would not.
func (t *Tree) atRest() bool {
	for _, m := range t.members {
		if !t.stamp.took[m.ID] {
			return false
		}
		if e, err := t.table.Lookup(m.Pid); err != nil || !e.Asleep {
			return false
		}
	}
	return t.catchUp() == nil && !slices.ContainsFunc(t.living(), func(m proctable.Entry) bool { return !t.stamp.took[m.ID] })
}

// freeze stops the members, and the children that they had meanwhile. A parent
// that died first would orphan a child that nothing else ties to the tree. The
// caller kills or continues them all, and then calls done.
//
// The guard hears of each member before it is stopped, and finishes the ladder if
// the host dies meanwhile. Without a guard, nothing is frozen.
func (t *Tree) freeze() (done func()) {
	guard, err := helperctl.OpenGuard(t.cfg, t.stop)
	if err != nil || !guard.Active() {
		return func() {}
	}
	token := environ.NewToken() // a token that nothing bears, and no root whose group would count
	var all []proctable.ID
	frozen := map[proctable.ID]bool{}
	deadline := time.Now().Add(stopPatience)
	for range freezeRounds {
		fresh := slices.DeleteFunc(t.withoutHelpers(), func(m proctable.Entry) bool { return frozen[m.ID] })
		for _, m := range fresh {
			frozen[m.ID] = true
			all = append(all, m.ID)
		}
		describe := func(w *helper.Watch) { w.Token, w.Members, w.Policy.Keep.Root = token, all, t.root.Pid }
		if len(fresh) == 0 || guard.Set(context.Background(), describe) != nil || !guard.Active() {
			break
		}
		_ = t.send(fresh, syscall.SIGSTOP)
		// A fork that is under way completes first.
		running := await(context.Background(), fresh, time.Until(deadline), t.polling(t.hasStopped))
		if t.scanAfter(running) != nil {
			break
		}
	}
	return guard.Close
}

// hasStopped also stops a member that left its group before the group's signal.
func (t *Tree) hasStopped(e proctable.Entry) bool {
	if e.Group != t.members[e.Pid].Group {
		t.adopt(e)
		_ = t.table.Signal(e.ID, syscall.SIGSTOP)
	}
	return e.Stopped || e.Dead || t.awaitsVforkChild(e)
}

// awaitsVforkChild reports whether a stopped child seems to share e's memory. Such
// a parent can neither fork nor stop.
func (t *Tree) awaitsVforkChild(e proctable.Entry) bool {
	for _, m := range t.members {
		if m.Parent != e.Pid || m.Name != e.Name {
			continue
		}
		if child, err := t.table.Lookup(m.Pid); err == nil && child.Stopped && child.Name == e.Name && child.Resident == e.Resident {
			return true
		}
	}
	return false
}
