//go:build unix

package members

import (
	"slices"
	"sync"
	"time"

	"github.com/goproctree/go-proctree/internal/early/known"
	"github.com/goproctree/go-proctree/internal/early/marker"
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
	Job    *Job            // nil unless the tree is in the host's group, and that is watched
	Sieve  known.Sieve

	// Marked, if not nil, knows more marks of the tree's than its Token and Stamp.
	Marked func(marker string, stamp proctable.Stamp) bool

	mu    sync.Mutex
	known map[proctable.ID]bool
	group groupClaim
	usage Usage

	groupShared bool      // a spared process has been seen in the root's group
	looked      time.Time // when the root was last looked for; zero if unknown
	coalition   int64     // the root's, once it is known

	// ancestors gives the scans that each has left. It is nil unless the lineage
	// is trusted.
	ancestors       map[Ancestor]int
	versionsInDoubt bool // only Starts are trusted so far

	descent *descent // nil unless the tree is attached
	program *program // nil unless it is all that a host starts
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
	if t.descent == nil {
		return t.scanWhole()
	}
	t.descent.looking.Lock()
	defer t.descent.looking.Unlock()
	return t.catchUp()
}

func (t *Tree) scanWhole() (members []proctable.Entry, newest proctable.ID, err error) {
	began, held := time.Now(), t.RootHoldsGroup()
	snapshot, err := t.Table.Scan(t.query())
	if err != nil {
		return nil, newest, err
	}
	if members = t.review(snapshot, began); t.inconclusive(held) {
		return t.scanWhole()
	}
	return members, snapshot.Newest, nil
}

func (t *Tree) query() proctable.Query {
	q := t.marksQuery()
	if t.descent == nil { // an older process may share an attached member's group
		q.Since, q.Roots = t.Root, []proctable.ID{t.Root}
	}
	return q
}

// marksQuery asks for the marks that can prove membership. The scan reads them, so that the
// trees that share it do not each read every process's.
func (t *Tree) marksQuery() proctable.Query {
	d := t.descent
	if d == nil {
		return proctable.Query{NeedMarker: t.needsMarker}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	q := proctable.Query{Stamps: d.stamp.took != nil}
	if d.marks != "" {
		q.NeedMarker, q.Cgroups = t.needsMarker, true
	}
	return q
}

// review returns the living members in a whole scan that began at the given time.
func (t *Tree) review(snapshot proctable.Snapshot, began time.Time) []proctable.Entry {
	t.allowForAbsence(began)
	defer t.NoteLook(began)
	return t.observe(snapshot, true)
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

// candidates returns the part of a snapshot that can concern the tree. The caller holds the
// lock until it has judged them.
func (t *Tree) candidates(snapshot proctable.Snapshot) []proctable.Entry {
	if t.program != nil {
		return snapshot.Entries
	}
	numbers := []int64{int64(t.Root.Pid), int64(t.Reaper.Pid), int64(t.Stamp.Number()), int64(t.Job.Unshared())}
	for id := range t.known {
		numbers = append(numbers, int64(id.Pid))
	}
	for a := range t.ancestors {
		numbers = append(numbers, a.Start, int64(a.Version))
	}
	if d := t.descent; d != nil {
		return snapshot.Related(append(numbers, d.numbers()...), marker.Tokens(d.marks))
	}
	return snapshot.Related(numbers, []string{t.Token})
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
	if t.Token == "" && t.descent == nil || e.Dead || older(e, t.Root) {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.known[e.ID] && (t.group != rootHoldsGroup || !t.inGroup(e) || t.joinable(e))
}

// observe returns the living members in a snapshot, which has the whole table
// if complete, and otherwise its newest processes.
func (t *Tree) observe(snapshot proctable.Snapshot, complete bool) []proctable.Entry {
	t.mu.Lock()
	defer t.mu.Unlock()
	entries := t.candidates(snapshot)
	return t.admit(entries, complete, t.judgeGroup(entries, complete))
}

// admit is observe, once the group has been judged.
func (t *Tree) admit(entries []proctable.Entry, complete, groupIsOurs bool) []proctable.Entry {
	d := t.descent
	if d != nil {
		if d.closed {
			return nil
		}
		d.stamp.confirm(entries)
		t.dropLapsedClaims(entries)
	}
	t.disownDescendants(entries)
	found := t.classify(entries, groupIsOurs)
	for t.noteAncestors(found) || d.noteSessions(found) {
		found = t.classify(entries, groupIsOurs)
	}
	if complete {
		found = append(found, t.unlisted(found)...)
	}
	for _, e := range found {
		t.remember(e.ID)
	}
	own := t.withoutSpared(found)
	if complete {
		t.ageAncestors()
		t.measure(own)
	}
	living := slices.DeleteFunc(own, func(e proctable.Entry) bool { return e.Dead || t.program.isOwnHelper(e) })
	if d != nil {
		d.record(entries, living, complete)
	}
	return living
}

// unlisted returns the known members that a whole scan has missed, as it does those whose birth a
// concurrent scan has seen. It forgets those that are gone.
func (t *Tree) unlisted(found []proctable.Entry) (missed []proctable.Entry) {
	seen := setOf(IDs(found))
	for id := range t.known {
		if seen[id] {
			continue
		}
		switch e, err := t.Table.Lookup(id.Pid); {
		case proctable.Gone(err), err == nil && e.ID != id:
			delete(t.known, id)
		case err == nil:
			missed = append(missed, e)
		}
	}
	return missed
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
