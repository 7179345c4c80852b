//go:build darwin || freebsd || linux || netbsd || openbsd

package attached

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// Signal implements [driver.Signaler].
func (t *Tree) Signal(sig os.Signal) error {
	number, err := backend.Signal(sig)
	if err = cmp.Or(err, t.refusal); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if root, err := t.table.Lookup(t.root.Pid); number == 0 && err == nil && !root.Dead && t.has(root) {
		return nil // a mere check needs no scan
	}
	if err := t.scan(); err != nil {
		return err
	}
	if len(t.members) == 0 {
		return os.ErrProcessDone
	}
	return t.send(t.withoutHelpers(), number)
}

// Terminate implements [driver.Backend]. It leaves a member that may not be signalled
// for Kill to report.
func (t *Tree) Terminate(ctx context.Context) error {
	order, waiting, err := t.request()
	for empty := false; !empty && err == nil; {
		if empty, err = t.awaitRound(ctx); len(waiting) > 0 && err == nil {
			var due []proctable.Entry
			living, _ := t.look(func() error { return nil })
			due, waiting = order.Divide(waiting, living)
			_ = t.sendEach(due, t.stop)
		}
	}
	return err
}

// request asks those whose turn has come. It does not freeze a quiet tree, whose shell
// would take that for Ctrl-Z.
func (t *Tree) request() (order members.Order, waiting []proctable.Entry, err error) {
	if t.refusal != nil {
		return order, nil, t.refusal
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.catchUp(); err != nil {
		return order, nil, err
	}
	t.stampAll()
	if t.breeding() && !t.atRest() {
		defer t.freeze()()
		t.stampAll()
	}
	living := t.withoutHelpers()
	order = members.NewOrder(living, t.root.Pid, members.Policy{Signal: t.stop, Grace: t.cfg.Grace})
	due, waiting := order.Divide(living, living)
	if len(waiting) == 0 {
		_ = t.send(due, t.stop)
	} else {
		_ = t.sendEach(due, t.stop)
	}
	_ = t.send(living, syscall.SIGCONT)
	return order, waiting, nil
}

// Kill implements [driver.Backend].
func (t *Tree) Kill(ctx context.Context) error {
	if t.refusal != nil {
		return t.refusal
	}
	for round, began := 0, time.Now(); ; round++ {
		if err := t.killOnce(round, time.Since(began) < members.SpareHelpers); err != nil && round >= members.DeniedRounds {
			return err
		}
		if empty, err := t.awaitRound(ctx); empty || err != nil {
			return err
		}
	}
}

func (t *Tree) killOnce(round int, spare bool) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	scanErr := t.catchUp() // the known members are killed all the same
	t.stampAll()
	// One group dies at one stroke. Members killed in turn could answer each other's deaths.
	if targets := t.withoutHelpers(); t.breeding() || slices.ContainsFunc(targets, func(m proctable.Entry) bool {
		return m.Group != targets[0].Group || !t.groups[m.Group]
	}) {
		defer t.freeze()()
	}
	targets := t.withoutHelpers()
	if !spare {
		targets = t.living()
	}
	err := t.send(targets, syscall.SIGKILL)
	if err == nil && round >= members.DeniedRounds { // a group's signal does not say whom it could not reach
		err = t.sendEach(targets, 0)
	}
	return cmp.Or(err, scanErr)
}

// send signals members, parents first, and returns the first failure. A group
// that holds only members is signalled whole, which no fork escapes.
func (t *Tree) send(members []proctable.Entry, sig syscall.Signal) (failed error) {
	sent := map[int]bool{}
	for _, m := range members {
		if !sent[m.Group] && t.groups[m.Group] && t.stillInGroup(m) {
			sent[m.Group] = t.table.SignalGroup(m.Group, sig) == nil
		}
		if !sent[m.Group] {
			failed = cmp.Or(failed, t.sendOne(m, sig))
		}
	}
	return failed
}

func (t *Tree) sendEach(members []proctable.Entry, sig syscall.Signal) (failed error) {
	for _, m := range members {
		failed = cmp.Or(failed, t.sendOne(m, sig))
	}
	return failed
}

func (t *Tree) sendOne(m proctable.Entry, sig syscall.Signal) error {
	if err := t.table.Signal(m.ID, sig); err != nil && !proctable.Gone(err) {
		return fmt.Errorf("signalling process %d %q: %w", m.Pid, m.Name, err)
	}
	return nil
}

// stillInGroup reports whether m keeps its group's number from a stranger.
func (t *Tree) stillInGroup(m proctable.Entry) bool {
	e, err := t.table.Lookup(m.Pid)
	return err == nil && e.ID == m.ID && e.Group == m.Group
}

// withoutHelpers returns the living members, but for the helpers below the root.
func (t *Tree) withoutHelpers() []proctable.Entry {
	return slices.DeleteFunc(t.living(), func(m proctable.Entry) bool { return members.IsHelper(m) && m.ID != t.root })
}
