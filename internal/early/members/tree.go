//go:build unix

// Package track follows a tree through the process table and ends it.
//
// A process is a member if it was one before, is in the root's group or session,
// carries the tree's marker, or is the child of a member or of the tree's reaper.
// Helper processes use this package, so it may import only what package helper
// may.
package track

import (
	"slices"
	"sync"
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/marker"
	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// A Tree is what is known of one tree. Set its fields before the first call;
// its methods are then safe for concurrent use.
type Tree struct {
	Table  proctable.Table
	Root   proctable.ID // zero if the host died before it could say
	Token  string       // the tree's marker, or ""
	Reaper proctable.ID // the subreaper above the root, or zero

	mu    sync.Mutex
	known map[proctable.ID]bool
	group groupClaim
	usage Usage
}

// A groupClaim says how far the group and session numbered like the root are the
// tree's. The number stays reserved while the root, dead or alive, or any process
// in them exists; afterwards a stranger can get it.
type groupClaim int

const (
	rootHoldsGroup   groupClaim = iota // the root existed when last looked for
	membersHoldGroup                   // ours only while a known member is in it
	groupLost
)

// Usage holds lower bounds, from what the scans have seen.
type Usage struct {
	CPU      int64 // nanoseconds
	Resident int64 // bytes, of the largest member
}

// Members scans the table and returns the living members.
func (t *Tree) Members() ([]proctable.Entry, error) {
	members, _, err := t.scan()
	return members, err
}

func (t *Tree) scan() (members []proctable.Entry, newest proctable.ID, err error) {
	snapshot, err := t.Table.Scan(proctable.Query{Since: t.Root, NeedMarker: t.needsMarker})
	if err != nil {
		return nil, newest, err
	}
	return t.observe(snapshot.Entries, true), snapshot.Newest, nil
}

// MembersOfAll returns the living members of each tree, from one scan.
func MembersOfAll(table proctable.Table, trees []*Tree) ([][]proctable.Entry, error) {
	snapshot, err := table.Scan(proctable.Query{NeedMarker: func(e proctable.Entry) bool {
		return slices.ContainsFunc(trees, func(t *Tree) bool { return t.needsMarker(e) })
	}})
	if err != nil {
		return nil, err
	}
	members := make([][]proctable.Entry, len(trees))
	for i, t := range trees {
		members[i] = t.observe(snapshot.Entries, true)
	}
	return members, nil
}

// Remember adds members that another process has seen.
func (t *Tree) Remember(ids []proctable.ID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, id := range ids {
		t.remember(id)
	}
}

// RootReaped tells the tree that the root no longer reserves its number.
func (t *Tree) RootReaped() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.group = max(t.group, membersHoldGroup)
}

// Usage returns the most that any scan has seen.
func (t *Tree) Usage() Usage {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.usage
}

func (t *Tree) remember(id proctable.ID) {
	if t.known == nil {
		t.known = map[proctable.ID]bool{}
	}
	t.known[id] = true
}

func (t *Tree) needsMarker(e proctable.Entry) bool {
	if t.Token == "" || e.Dead || e.Start < t.Root.Start {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.known[e.ID] && (t.group != rootHoldsGroup || !t.inGroup(e))
}

func (t *Tree) inGroup(e proctable.Entry) bool {
	return t.Root.Pid != 0 && (e.Group == t.Root.Pid || e.Session == t.Root.Pid)
}

// observe returns the living members among entries, which are the whole table
// if complete, and otherwise its newest processes.
func (t *Tree) observe(entries []proctable.Entry, complete bool) []proctable.Entry {
	t.mu.Lock()
	defer t.mu.Unlock()
	found := t.classify(entries, t.judgeGroup(entries, complete))
	if complete {
		t.forgetAllBut(found)
		t.measure(found)
	}
	for _, e := range found {
		t.remember(e.ID)
	}
	return slices.DeleteFunc(found, func(e proctable.Entry) bool { return e.Dead })
}

// judgeGroup reports whether being in the root's group proves membership now,
// and updates the claim.
func (t *Tree) judgeGroup(entries []proctable.Entry, complete bool) bool {
	var rootExists, held, occupied bool
	for _, e := range entries {
		if e.Is(t.Root) {
			rootExists = true
		} else if e.Pid == t.Root.Pid {
			t.group = groupLost
		}
		if t.inGroup(e) {
			occupied, held = true, held || t.known[e.ID]
		}
	}
	ours := t.group == rootHoldsGroup || t.group == membersHoldGroup && held
	switch {
	case !complete, rootExists, t.group == groupLost:
	case occupied:
		t.group = membersHoldGroup
	default:
		t.group = groupLost
	}
	return ours
}

// classify returns the members among entries, zombies included.
func (t *Tree) classify(entries []proctable.Entry, groupIsOurs bool) []proctable.Entry {
	var found []proctable.Entry
	children := map[int][]proctable.Entry{} // of the undecided, by parent
	listed := map[int]bool{}
	self := syscall.Getpid()
	for _, e := range entries {
		// The group needs no test of age, which on macOS a clock set back would fail.
		grouped := groupIsOurs && t.inGroup(e)
		if e.Start < t.Root.Start && !grouped || e.Pid <= 1 || e.Pid == self || e.ID == t.Reaper {
			continue
		}
		listed[e.Pid] = true
		if e.ID == t.Root || t.known[e.ID] || grouped || marker.Contains(e.Marker, t.Token) {
			found = append(found, e)
		} else {
			children[e.Parent] = append(children[e.Parent], e)
		}
	}

	// adopt takes each list of children once, so a loop of parent links ends. A
	// child that is older than its parent had an earlier owner of the pid as parent.
	adopt := func(parent proctable.ID) {
		for _, child := range children[parent.Pid] {
			if child.Start >= parent.Start {
				found = append(found, child)
			}
		}
		delete(children, parent.Pid)
	}
	adoptIfExists := func(parent proctable.ID) {
		if parent.Pid != 0 && children[parent.Pid] != nil && !listed[parent.Pid] && t.exists(parent) {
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

// forgetAllBut drops members that are gone. It asks the table again, because a
// concurrent scan may have seen births that this one missed.
func (t *Tree) forgetAllBut(found []proctable.Entry) {
	seen := make(map[proctable.ID]bool, len(found))
	for _, e := range found {
		seen[e.ID] = true
	}
	for id := range t.known {
		if seen[id] {
			continue
		}
		if e, err := t.Table.Lookup(id.Pid); proctable.Gone(err) || err == nil && e.ID != id {
			delete(t.known, id)
		}
	}
}

func (t *Tree) measure(found []proctable.Entry) {
	var cpu int64
	for _, e := range found {
		cpu += e.CPU
		t.usage.Resident = max(t.usage.Resident, e.Resident)
	}
	t.usage.CPU = max(t.usage.CPU, cpu)
}

func (t *Tree) exists(id proctable.ID) bool {
	e, err := t.Table.Lookup(id.Pid)
	return err == nil && e.Is(id)
}
