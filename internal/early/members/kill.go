//go:build unix

package members

import (
	"context"
	"errors"
	"slices"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/wait"
)

const (
	// SpareHelpers is how long a kill spares the helpers of members that use this
	// library. They exit once they have ended their trees and removed their cgroups.
	SpareHelpers = 3 * time.Second

	// DeniedRounds is how many rounds a kill gives members that it may not signal
	// to follow their parents.
	DeniedRounds = 3

	// exitsPerWait is how many processes surely exit during one proctable.ExitsSoon.
	// maxWaits of those in vain take about rescanAfter.
	exitsPerWait = 10
	maxWaits     = 32

	maxPinRounds = 8
	maxChase     = 64
)

// Kill kills members until none is alive. It gives up if the table cannot be
// read, or all that remain may not be signalled.
func (t *Tree) Kill(ctx context.Context) error {
	kill := Killing{Tree: t}
	var members []proctable.Entry
	for {
		latest, newest, err := t.scan()
		if err != nil {
			_ = kill.strike(members) // none may be left stopped
			return err
		}
		if members = latest; len(members) == 0 {
			return nil
		}
		if kill.pin(members) {
			continue
		}
		if err := kill.strike(members); err != nil {
			return err
		}
		t.chase(newest)
		allDead, err := t.await(ctx, t.outlasting(ctx, members), isDead)
		if err != nil {
			return err
		}
		if allDead && newest.Pid != 0 && !slices.ContainsFunc(members, t.isStray) {
			// No fork escapes a group's signal, so only the newest need be read again.
			newest.Pid = max(newest.Pid-proctable.ForksPending, 1)
			if born, _, ok := t.bornSince(newest, members); ok && len(born) == 0 {
				return nil
			}
		}
		if kill.strikes > 2 {
			// Members that are replaced for ever leave await nothing to wait for.
			if err := wait.Sleep(ctx, minPause); err != nil {
				return err
			}
		}
	}
}

// A Killing is a kill that advances by one round for each scan, so that many
// trees can share their scans.
type Killing struct {
	Tree *Tree

	pinned      map[proctable.ID]bool
	pins        int
	strikes     int
	firstStrike time.Time
}

// Round acts on members, fresh from a scan of which newest is the Newest.
func (k *Killing) Round(members []proctable.Entry, newest proctable.ID) {
	if k.pin(members) {
		return
	}
	_ = k.strike(members) // the caller knows when to give up
	if k.strikes > 2 {
		k.Tree.chase(newest)
	}
}

// pin stops the members if there is a new one outside the root's group, and
// reports whether it did. Killing a parent first would orphan a child that
// nothing else ties to the tree.
func (k *Killing) pin(members []proctable.Entry) bool {
	t := k.Tree
	if k.strikes > 0 || k.pins == maxPinRounds || t.Reaper != (proctable.ID{}) || !slices.ContainsFunc(members, t.isStray) {
		return false
	}
	if k.pinned == nil {
		k.pinned = map[proctable.ID]bool{}
	}
	fresh, _ := splitHelpers(onlyNew(members, k.pinned))
	if !slices.ContainsFunc(fresh, t.isStray) {
		return false
	}
	k.pins++
	_ = t.Send(fresh, syscall.SIGSTOP)
	return true
}

// strike sends the kill. It fails once all of members have long refused it.
func (k *Killing) strike(members []proctable.Entry) error {
	t := k.Tree
	if k.strikes++; k.strikes == 1 {
		k.firstStrike = time.Now()
		targets, helpers := splitHelpers(members)
		if len(helpers) > 0 || t.Sieve.Sparing() {
			// The youngest go first. Otherwise an inner host's death would have its helper ask them
			// again, and the kernel would hang up on a group that loses its parent while stopped.
			_ = t.Send(targets, syscall.SIGSTOP)
			slices.Reverse(targets)
			_, _ = t.sendEach(targets, syscall.SIGKILL)
		}
		_ = t.Send(targets, syscall.SIGKILL)
		_, _ = t.sendEach(helpers, syscall.SIGCONT) // the tree may have been suspended
		return nil
	}
	targets := members
	if time.Since(k.firstStrike) < SpareHelpers {
		targets, _ = splitHelpers(members)
	}
	t.sendGroup(targets, syscall.SIGKILL)
	missed, err := t.sendEach(targets, syscall.SIGKILL)
	if len(missed) == len(members) && errors.Is(err, syscall.EPERM) && k.strikes > DeniedRounds {
		return err
	}
	return nil
}

// outlasting returns the killed members that are not quickly seen to exit. The more
// of them there are, the longer each may wait for its turn.
func (t *Tree) outlasting(ctx context.Context, members []proctable.Entry) []proctable.Entry {
	for waits := min(1+len(members)/exitsPerWait, maxWaits); waits > 0 && len(members) > 0 && t.Table == proctable.System && ctx.Err() == nil; {
		if last := len(members) - 1; proctable.ExitsSoon(members[last].Pid) {
			members = members[:last]
		} else {
			waits--
		}
	}
	return members
}

// chase kills members born since a scan. It reads only new entries, and so
// outruns a process that forks and exits faster than the table can be scanned.
func (t *Tree) chase(newest proctable.ID) {
	for range maxChase {
		var born []proctable.Entry
		born, newest, _ = t.bornSince(newest, nil)
		if born, _ = splitHelpers(born); len(born) == 0 {
			return
		}
		_, _ = t.sendEach(born, syscall.SIGKILL)
	}
}

// bornSince returns the living members that are newer than a scan's Newest. It
// reports false if the table cannot tell. It does not read the dead again.
func (t *Tree) bornSince(newest proctable.ID, dead []proctable.Entry) (born []proctable.Entry, next proctable.ID, ok bool) {
	if newest.Pid == 0 {
		return nil, next, false
	}
	newest.Pid++
	query := proctable.Query{Since: newest, Dead: map[int]bool{}, NeedMarker: t.needsMarker}
	for _, e := range dead {
		query.Dead[e.Pid] = true
	}
	began, held := time.Now(), t.RootHoldsGroup()
	snapshot, err := t.Table.Scan(query)
	t.allowForAbsence(began)
	born = t.observe(snapshot.Entries, false)
	return born, snapshot.Newest, err == nil && !t.inconclusive(held)
}

// KillGroup kills the group of a living root after a look at that group alone, and waits a
// moment for it to be reaped. That suits only a tree with a Reaper, which cannot lose a
// member by killing its parent.
func (t *Tree) KillGroup(ctx context.Context) {
	snapshot, err := proctable.System.Scan(proctable.Query{Since: t.Root})
	group := slices.DeleteFunc(slices.Clone(snapshot.Entries), t.isStray)
	if err != nil || !slices.ContainsFunc(group, func(e proctable.Entry) bool { return e.ID == t.Root }) {
		return
	}
	if _, spared := t.Sieve.Sift(Details{t.Table}, group); len(spared) > 0 || !t.sendGroup(group, syscall.SIGKILL) {
		return
	}
	for pause := time.Millisecond; pause < rescanAfter && wait.Sleep(ctx, pause) == nil; pause *= 2 {
		if t.Table.SignalGroup(t.Root.Pid, 0) != nil {
			_ = wait.Sleep(ctx, time.Millisecond) // for the reaper to say whether that was all
			return
		}
	}
}

// isStray reports whether e is out of the reach of a signal to the root's group.
func (t *Tree) isStray(e proctable.Entry) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return e.Group != t.Root.Pid || t.groupShared
}
