//go:build unix

// Package members follows a tree through the process table and ends it.
//
// A process is a member if it was one before, is in the root's group or session,
// carries the tree's marker or stamp, or is the child of a member or of the tree's
// reaper. On macOS it is also one if the kernel's lineage says that a member forked it.
// The user's own programs are then taken out again: see package known.
//
// Helper processes use this package, so it may import only what package helper
// may.
package members

import (
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/early/known"
	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// A Tree is what is known of one tree. Set its fields before the first call;
// its methods are then safe for concurrent use.
type Tree struct {
	Table  proctable.Table
	Root   proctable.ID    // zero if the host died before it could say
	Token  string          // the tree's marker, or ""
	Stamp  proctable.Stamp // set only with a Token
	Reaper proctable.ID    // the subreaper above the root, or zero
	Sieve  known.Sieve

	mu    sync.Mutex
	known map[proctable.ID]bool
	group groupClaim
	usage Usage

	groupShared bool      // a spared process has been seen in the root's group
	looked      time.Time // when the root was last looked for; zero if unknown

	// ancestors gives the scans that each has left. It is nil unless the lineage
	// is trusted.
	ancestors map[Ancestor]int
}

// Usage holds lower bounds, from what the scans have seen.
type Usage struct {
	CPU      time.Duration
	Resident int64 // bytes, of the largest member
}

// Members scans the table and returns the living members.
func (t *Tree) Members() ([]proctable.Entry, error) {
	members, _, err := t.scan()
	return members, err
}

func (t *Tree) scan() (members []proctable.Entry, newest proctable.ID, err error) {
	began, held := time.Now(), t.RootHoldsGroup()
	snapshot, err := t.Table.Scan(t.query())
	if err != nil {
		return nil, newest, err
	}
	if members = t.review(snapshot, began); t.inconclusive(held) {
		return t.scan()
	}
	return members, snapshot.Newest, nil
}

func (t *Tree) query() proctable.Query {
	return proctable.Query{Since: t.Root, Roots: []proctable.ID{t.Root}, NeedMarker: t.needsMarker}
}

// review returns the living members in a whole scan that began at the given time.
func (t *Tree) review(snapshot proctable.Snapshot, began time.Time) []proctable.Entry {
	t.allowForAbsence(began)
	t.NoteLook(began)
	return t.observe(t.candidates(snapshot), true)
}

// MembersOfAll returns the living members of each tree, from one scan, and that
// scan's Newest.
func MembersOfAll(table proctable.Table, trees []*Tree) (members [][]proctable.Entry, newest proctable.ID, err error) {
	began := time.Now()
	roots, held := make([]proctable.ID, len(trees)), make([]bool, len(trees))
	for i, t := range trees {
		roots[i], held[i] = t.Root, t.RootHoldsGroup()
	}
	snapshot, err := table.Scan(proctable.Query{Roots: roots, NeedMarker: func(e proctable.Entry) bool {
		return !e.Dead && slices.ContainsFunc(trees, func(t *Tree) bool { return t.needsMarker(e) })
	}})
	if err != nil {
		return nil, newest, err
	}
	if len(trees) > 1 {
		snapshot = snapshot.Indexed()
	}
	members, again := make([][]proctable.Entry, len(trees)), false
	for i, t := range trees {
		members[i] = t.review(snapshot, began)
		again = again || t.inconclusive(held[i])
	}
	if again {
		return MembersOfAll(table, trees)
	}
	return members, snapshot.Newest, nil
}

// candidates returns the part of a snapshot that can concern the tree.
func (t *Tree) candidates(snapshot proctable.Snapshot) []proctable.Entry {
	t.mu.Lock()
	defer t.mu.Unlock()
	numbers := []int64{int64(t.Root.Pid), int64(t.Reaper.Pid), int64(t.Stamp)}
	for id := range t.known {
		numbers = append(numbers, int64(id.Pid))
	}
	for a := range t.ancestors {
		numbers = append(numbers, a.Start, int64(a.Version))
	}
	return snapshot.Related(numbers, t.Token)
}

// Remember adds members that another process has seen.
func (t *Tree) Remember(ids []proctable.ID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, id := range ids {
		t.remember(id)
	}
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
	if id.Unique() {
		t.known[id] = true
	}
}

func (t *Tree) needsMarker(e proctable.Entry) bool {
	if t.Token == "" || e.Dead || older(e, t.Root) {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.known[e.ID] && (t.group != rootHoldsGroup || !t.inGroup(e) || t.joinable(e))
}

func (t *Tree) isRoot(e proctable.Entry) bool {
	return e.Is(t.Root) || t.group == rootHoldsGroup && e.MayBe(t.Root)
}

func older(e proctable.Entry, than proctable.ID) bool { return !e.Hidden() && e.Start < than.Start }

func (t *Tree) inGroup(e proctable.Entry) bool {
	return t.Root.Pid != 0 && (e.Group == t.Root.Pid || e.Session == t.Root.Pid)
}

// observe returns the living members among entries, which are the whole table
// if complete, and otherwise its newest processes.
func (t *Tree) observe(entries []proctable.Entry, complete bool) []proctable.Entry {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.admit(entries, complete, t.judgeGroup(entries, complete))
}

// admit is observe, once the group has been judged.
func (t *Tree) admit(entries []proctable.Entry, complete, groupIsOurs bool) []proctable.Entry {
	found := t.classify(entries, groupIsOurs)
	for t.noteAncestors(found) {
		found = t.classify(entries, groupIsOurs)
	}
	own := t.withoutSpared(found)
	if complete {
		t.ageAncestors()
		t.forgetAllBut(found)
		t.measure(own)
	}
	for _, e := range found {
		t.remember(e.ID)
	}
	return slices.DeleteFunc(own, func(e proctable.Entry) bool { return e.Dead })
}

// classify returns the members among entries, zombies included.
func (t *Tree) classify(entries []proctable.Entry, groupIsOurs bool) []proctable.Entry {
	var found []proctable.Entry
	children := map[int][]proctable.Entry{} // of the undecided, by parent
	listed := map[int]bool{}
	self, marked := syscall.Getpid(), t.markedGroups(entries)
	kept := t.keptNumbers(entries)
	for _, e := range entries {
		// The group needs no test of age, which on macOS a clock set back would fail.
		grouped := groupIsOurs && t.inGroup(e) && (!e.Late || kept(t.Root.Pid)) || marked[e.Group] && (!e.Late || kept(e.Group))
		if older(e, t.Root) && !grouped || e.Pid <= 1 || e.Pid == self || e.ID == t.Reaper {
			continue
		}
		listed[e.Pid] = true
		if t.isRoot(e) || t.known[e.ID] || grouped || t.descends(e) || t.bearsMark(e) {
			found = append(found, e)
		} else {
			children[e.Parent] = append(children[e.Parent], e)
		}
	}

	// adopt takes each list of children once, so a loop of parent links ends. A
	// child that is older than its parent had an earlier owner of the pid as parent.
	adopt := func(parent proctable.ID) {
		for _, child := range children[parent.Pid] {
			if !older(child, parent) && (!child.Late || t.exists(parent)) {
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
	var cpu time.Duration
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
