//go:build unix

package members

import (
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// classify returns the members among entries, zombies included.
func (t *Tree) classify(entries []proctable.Entry, groupIsOurs bool) (found []proctable.Entry) {
	self, marked, kept := syscall.Getpid(), t.markedGroups(entries), t.keptNumbers(entries)
	// One that was born late in a slow scan may have a number that has changed hands.
	inOwnGroup := func(e proctable.Entry) bool { return groupIsOurs && t.inGroup(e) && (!e.Late || kept(t.Root.Pid)) }
	inMarkedGroup := func(e proctable.Entry) bool { return marked[e.Group] && (!e.Late || kept(e.Group)) }
	bornInJob := t.jobProof(entries)

	undecided := map[int][]proctable.Entry{} // by parent
	listed := map[int]bool{}
	for _, e := range entries {
		switch {
		case t.isExempt(e, self):
			continue
		case inOwnGroup(e), inMarkedGroup(e): // before the test of age, which on macOS a clock set back would fail
			found = append(found, e)
		case older(e, t.Root):
			continue
		case t.isRoot(e), t.known[e.ID], t.descends(e), t.bearsMark(e), bornInJob(e), t.provesDescent(e, kept), t.program.started(e):
			found = append(found, e)
		default:
			undecided[e.Parent] = append(undecided[e.Parent], e)
		}
		listed[e.Pid] = true
	}
	return t.withChildren(found, undecided, listed)
}

// withChildren adds to found those of the undecided that descend from it, from the reaper, or
// from a known member that was not listed.
func (t *Tree) withChildren(found []proctable.Entry, undecided map[int][]proctable.Entry, listed map[int]bool) []proctable.Entry {
	// adopt takes each list of children once, so a loop of parent links ends. A
	// child that is older than its parent had an earlier owner of the pid as parent.
	adopt := func(parent proctable.ID) {
		for _, child := range undecided[parent.Pid] {
			if !older(child, parent) && (!child.Late || t.exists(parent)) {
				found = append(found, child)
			}
		}
		delete(undecided, parent.Pid)
	}
	adoptIfExists := func(parent proctable.ID) {
		if parent.Pid != 0 && undecided[parent.Pid] != nil && !listed[parent.Pid] && t.exists(parent) {
			adopt(parent)
		}
	}
	adoptIfExists(t.Reaper)
	for id := range t.known {
		adoptIfExists(id)
	}
	for i := 0; i < len(found); i++ {
		adopt(found[i].ID)
	}
	return found
}

// isExempt reports whether e is no member, whatever speaks for it. An attached root may be any
// process, since any tree can be listed.
func (t *Tree) isExempt(e proctable.Entry, self int) bool {
	if t.descent != nil {
		return (e.Pid <= 1 || t.descent.Exempt[e.Pid]) && !e.Is(t.Root)
	}
	return e.Pid <= 1 || e.Pid == self || e.ID == t.Reaper || t.program.disowns(e)
}

func (t *Tree) isRoot(e proctable.Entry) bool {
	return e.Is(t.Root) || t.group == rootHoldsGroup && e.MayBe(t.Root)
}

func (t *Tree) inGroup(e proctable.Entry) bool {
	return t.Root.Pid != 0 && (e.Group == t.Root.Pid || e.Session == t.Root.Pid)
}

func older(e proctable.Entry, than proctable.ID) bool { return !e.Hidden() && e.Start < than.Start }

// byAge puts the oldest first, and so parents before their children.
func byAge(a, b proctable.Entry) int {
	if a.Start != b.Start {
		return int(max(min(a.Start-b.Start, 1), -1))
	}
	return a.Pid - b.Pid
}
