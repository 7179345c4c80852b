//go:build unix

package track

import (
	"slices"
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// The names under which helper processes run.
const (
	GuardName  = "proctree-guard"
	ReaperName = "proctree-reaper"
)

const (
	minPause = 100 * rawfile.Microsecond
	maxPause = 10 * rawfile.Millisecond

	// rescanAfter bounds a wait for known members, so that newcomers are noticed.
	rescanAfter = 100 * rawfile.Millisecond

	// spareHelpers is how many rounds, of rescanAfter each, a kill spares the
	// helpers of members that use this library. They exit as soon as they have
	// ended their own trees and removed their cgroups, which may take their grace.
	spareHelpers = 30

	// deniedRounds is how many rounds a kill gives members that it may not signal
	// to follow their parents.
	deniedRounds = 3

	maxChase = 64
)

// A Pause sleeps for about the given nanoseconds. Its error ends the wait.
type Pause func(nanos int64) error

// WaitEmpty returns nil once no member is alive.
func (t *Tree) WaitEmpty(pause Pause) error {
	for {
		members, err := t.Members()
		if err != nil || len(members) == 0 {
			return err
		}
		if _, err := t.await(members, pause, isDead); err != nil {
			return err
		}
	}
}

// Terminate sends sig to the members and waits until none is alive. Processes
// that they start afterwards, to clean up, get no signal.
func (t *Tree) Terminate(sig syscall.Signal, pause Pause) error {
	members, err := t.Members()
	if err != nil || len(members) == 0 {
		return err
	}
	t.Request(members, sig)
	if _, err := t.await(members, pause, isDead); err != nil {
		return err
	}
	return t.WaitEmpty(pause)
}

// Suspend stops members until a scan shows no new one. It does not insist on
// seeing each one stopped: the parent of a stopped vfork child never is.
func (t *Tree) Suspend(pause Pause) error {
	sent := map[proctable.ID]bool{}
	for {
		members, err := t.Members()
		if members = onlyNew(members, sent); err != nil || len(members) == 0 {
			return err
		}
		if err := t.Send(members, syscall.SIGSTOP); err != nil {
			return err
		}
		if _, err := t.await(members, pause, func(e proctable.Entry) bool { return e.Dead || e.Stopped }); err != nil {
			return err
		}
	}
}

// Kill kills members until none is alive. It gives up if all that remain may not
// be signalled. It outwaits a table that cannot be read, as when the host is
// short of descriptors.
func (t *Tree) Kill(pause Pause) error {
	for round := 0; ; round++ {
		members, newest, err := t.scan()
		if err != nil {
			if pause(maxPause) != nil {
				return err
			}
			continue
		}
		if len(members) == 0 {
			return nil
		}
		if round == 0 {
			t.KillOnce(members)
		} else {
			targets := members
			if round < spareHelpers {
				targets = withoutHelpers(members)
			}
			t.sendGroup(targets, syscall.SIGKILL)
			if denied, err := t.sendEach(targets, syscall.SIGKILL); denied == len(members) && round >= deniedRounds {
				return err
			}
		}
		t.chase(newest)
		allDead, err := t.await(members, pause, isDead)
		if err != nil {
			return err
		}
		if allDead && newest.Pid != 0 && !slices.ContainsFunc(members, t.isStray) {
			// No fork escapes a group's signal, so only the newest need be read again.
			newest.Pid = max(newest.Pid-proctable.ForksPending, 1)
			if born, _, ok := t.bornSince(newest); ok && len(born) == 0 {
				return nil
			}
		}
		if round > 1 {
			// Members that are replaced for ever leave await nothing to wait for.
			if err := pause(minPause); err != nil {
				return err
			}
		}
	}
}

// KillOnce is Kill's first round, on members fresh from a scan. It leaves
// failures for later rounds to report.
func (t *Tree) KillOnce(members []proctable.Entry) {
	_ = t.Send(t.pinStrays(withoutHelpers(members)), syscall.SIGKILL)
	for _, m := range members {
		if isHelper(m) {
			_ = t.Table.Signal(m.ID, syscall.SIGCONT) // the tree may have been suspended
		}
	}
}

// pinStrays stops the members outside the root's group, and the children that
// they had meanwhile, and returns all members. Killing a parent first would
// orphan a child that nothing else ties to the tree.
func (t *Tree) pinStrays(members []proctable.Entry) []proctable.Entry {
	if t.Reaper != (proctable.ID{}) {
		return members
	}
	stopped := map[proctable.ID]bool{}
	for range 8 {
		fresh := onlyNew(members, stopped)
		if !slices.ContainsFunc(fresh, t.isStray) {
			break
		}
		_ = t.Send(fresh, syscall.SIGSTOP)
		latest, err := t.Members()
		if err != nil {
			break
		}
		members = withoutHelpers(latest)
	}
	return members
}

// chase kills members born since a scan. It reads only new entries, and so
// outruns a process that forks and exits faster than the table can be scanned.
func (t *Tree) chase(newest proctable.ID) {
	for range maxChase {
		var born []proctable.Entry
		born, newest, _ = t.bornSince(newest)
		if born = withoutHelpers(born); len(born) == 0 {
			return
		}
		_, _ = t.sendEach(born, syscall.SIGKILL)
	}
}

// bornSince returns the living members that are newer than a scan's Newest. It
// reports false if the table cannot tell.
func (t *Tree) bornSince(newest proctable.ID) (born []proctable.Entry, next proctable.ID, ok bool) {
	if newest.Pid == 0 {
		return nil, next, false
	}
	newest.Pid++
	snapshot, err := t.Table.Scan(proctable.Query{Since: newest, NeedMarker: t.needsMarker})
	return t.observe(snapshot.Entries, false), snapshot.Newest, err == nil
}

// KillGroup kills the group of a living root without a scan, and waits a moment
// for it to be reaped. That suits only a tree with a Reaper, which cannot lose a
// member by killing its parent.
func (t *Tree) KillGroup(pause Pause) {
	if root, err := t.Table.Lookup(t.Root.Pid); err != nil || root.ID != t.Root || !t.sendGroup([]proctable.Entry{root}, syscall.SIGKILL) {
		return
	}
	for range 100 {
		reaped := t.Table.SignalGroup(t.Root.Pid, 0) != nil
		if pause(rawfile.Millisecond) != nil || reaped {
			return
		}
	}
}

func (t *Tree) isStray(e proctable.Entry) bool { return e.Group != t.Root.Pid }

// await polls members, one at a time, until each is gone or reached is true of
// it, or until it is time for a new scan.
func (t *Tree) await(members []proctable.Entry, pause Pause, reached func(proctable.Entry) bool) (all bool, err error) {
	var waited int64
	for next := minPause; len(members) > 0 && waited < rescanAfter; {
		last := members[len(members)-1] // the youngest tends to go last
		if e, err := t.Table.Lookup(last.Pid); proctable.Gone(err) || err == nil && (e.ID != last.ID || reached(e)) {
			members = members[:len(members)-1]
			continue
		}
		if err := pause(next); err != nil {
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

func withoutHelpers(members []proctable.Entry) []proctable.Entry {
	return slices.DeleteFunc(slices.Clone(members), isHelper)
}

func isHelper(e proctable.Entry) bool { return e.Name == GuardName || e.Name == ReaperName }
