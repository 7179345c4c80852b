//go:build darwin || freebsd || linux || netbsd || openbsd

package attached

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/goproctree/go-proctree/internal/early/known"
	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// claimLife is how long a group or session with no known member in it is taken to
// have kept its number. To lose it unseen, the pids would have to come round, and the
// number's new owner found a group and exit, all between two scans.
const claimLife = 10 * time.Second

// descent is what has been proved about a root's descendants. A process is one if
//
//   - it was one before;
//   - its parent is one, and is no younger;
//   - macOS's lineage says that one forked it;
//   - its session was led by one, since a session can only be inherited;
//   - it is an orphan, new in a group that held nothing but descendants;
//   - it has inherited the stamp that a stop puts on them; or
//   - it bears the mark of a tree that one of them started with this library.
//
// A group by itself proves nothing: in "a | b" the shell puts b in a's. The user's own
// programs are taken out again: see package known.
type descent struct {
	table  proctable.Table
	root   proctable.ID
	exempt map[int]bool // never members: the host, and its ancestors unless they are the tree

	members   map[int]proctable.Entry // as last read, by pid; alive unless just adopted
	adoptions map[int]int             // the order of discovery, in which parents come first
	count     int
	sessions  map[int]bool
	groups    map[int]bool // those that hold only members, and so can be signalled whole
	sieve     known.Sieve
	lineage   lineage
	stamp     stamp
	marks     map[string]bool
	examined  map[proctable.ID]bool // hosts' children whose marks have been read

	unread    proctable.ID // where the next look for newcomers begins; zero for the whole table
	reading   time.Time    // when the latest read began
	scanned   time.Time    // the same, for the latest that has been observed
	completed time.Time    // of the latest scan of the whole table
}

func newDescent(table proctable.Table, root proctable.Entry, exempt map[int]bool) *descent {
	d := &descent{
		table: table, root: root.ID, exempt: exempt,
		members: map[int]proctable.Entry{}, adoptions: map[int]int{}, sessions: map[int]bool{},
		groups: map[int]bool{}, marks: map[string]bool{}, examined: map[proctable.ID]bool{},
	}
	d.stamp.table, _ = table.(stamper)
	d.adopt(root)
	return d
}

// living returns the members that were alive when last read, parents first.
func (d *descent) living() []proctable.Entry {
	pids := slices.AppendSeq(make([]int, 0, len(d.members)), maps.Keys(d.members))
	slices.SortFunc(pids, func(a, b int) int { return cmp.Compare(d.adoptions[a], d.adoptions[b]) })
	living := make([]proctable.Entry, len(pids))
	for i, pid := range pids {
		living[i] = d.members[pid]
	}
	return living
}

// scan reads the whole table, and does so again if that reveals new marks.
func (d *descent) scan() error {
	if err := d.scanOnce(); err != nil {
		return err
	}
	learnt, err := d.learnMarks()
	if !learnt {
		return err
	}
	return d.scanOnce()
}

func (d *descent) scanOnce() error {
	snapshot, err := d.read(proctable.ID{})
	if err != nil {
		return err
	}
	entries, before := snapshot.Entries, d.members
	d.members = make(map[int]proctable.Entry, len(before))
	for _, e := range entries {
		if m, ok := before[e.Pid]; ok && e.Is(m.ID) {
			d.members[e.Pid] = e
		}
	}
	for pid, m := range before {
		if d.has(m) {
			continue
		}
		if e, err := d.table.Lookup(pid); err == nil && e.Is(m.ID) { // a listing can miss one
			entries, d.members[pid] = append(slices.Clip(entries), e), e
		}
	}
	maps.DeleteFunc(d.adoptions, func(pid, _ int) bool { return d.members[pid].Pid == 0 })
	d.observe(entries, true)
	d.unread = proctable.ID{} // the pids may have come round since
	d.advance(snapshot.Newest)
	d.completed = time.Now()
	return nil
}

// catchUp reads what was born since the latest scan, where that is cheaper.
func (d *descent) catchUp() error {
	if d.unread.Pid == 0 || time.Since(d.completed) > rescanAfter {
		return d.scan()
	}
	snapshot, err := d.read(d.unread)
	if err == nil {
		d.observe(snapshot.Entries, false)
		d.advance(snapshot.Newest)
	}
	return err
}

// advance moves unread up to newest, short of the forks that may have been under
// way. A pid that has been seen on a member was not one of those.
func (d *descent) advance(newest proctable.ID) {
	if newest.Pid == 0 {
		d.unread = newest
		return
	}
	first := max(newest.Pid-proctable.ForksPending, 1)
	if first < d.unread.Pid && d.unread.Pid <= newest.Pid+1 {
		first = d.unread.Pid
	}
	for first <= newest.Pid && d.adoptions[first] != 0 {
		first++
	}
	d.unread = proctable.ID{Pid: first, Start: newest.Start}
}

func (d *descent) read(since proctable.ID) (proctable.Snapshot, error) {
	query := proctable.Query{Since: since, NeedMarker: d.needsMarker}
	d.reading = time.Now()
	snapshot, err := d.table.Scan(query)
	if time.Since(d.reading) > claimLife { // those read first may have left their numbers to strangers
		d.reading = time.Now()
		snapshot, err = d.table.Scan(query)
	}
	if err == nil {
		d.stamp.confirm(snapshot.Entries)
	}
	return snapshot, err
}

// observe takes in entries, which are the whole table if complete.
func (d *descent) observe(entries []proctable.Entry, complete bool) {
	d.dropLapsedClaims(entries)
	undecided := make([]proctable.Entry, 0, len(entries))
	for _, e := range entries {
		switch m, ok := d.members[e.Pid]; {
		case ok && e.Is(m.ID):
			d.adopt(e)
		case ok:
			d.forget(e.Pid)
			fallthrough
		default:
			if e.Pid > 1 && !d.exempt[e.Pid] && e.Start >= d.root.Start {
				undecided = append(undecided, e)
			}
		}
	}
	// By age, so that one pass is nearly always enough.
	slices.SortFunc(undecided, func(a, b proctable.Entry) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.Pid, b.Pid))
	})
	for before := -1; len(undecided) != before; {
		before = len(undecided)
		undecided = slices.DeleteFunc(undecided, func(e proctable.Entry) bool {
			if !d.proves(e, complete) {
				return false
			}
			d.adopt(e)
			return true
		})
	}
	_, spared := d.sieve.Sift(members.Details{Table: d.table}, slices.Collect(maps.Values(d.members)))
	for _, e := range spared {
		d.forget(e.Pid)
	}
	d.judgeGroups(entries, complete)
	if complete {
		d.lineage.keepOnly(d.members)
	}
	for _, e := range entries {
		if e.Dead {
			d.forget(e.Pid)
		}
	}
	d.scanned = d.reading
}

func (d *descent) proves(e proctable.Entry, complete bool) bool {
	return d.isChild(e, complete) || d.lineage.forked(e) || d.sessions[e.Session] || d.groups[e.Group] && d.isOrphan(e) ||
		d.stamp.isOn(e) || d.isMarked(e)
}

// isChild reports whether e's parent is a member, and not a later owner of one's pid.
func (d *descent) isChild(e proctable.Entry, complete bool) bool {
	parent, ok := d.members[e.Parent]
	if !ok || e.Start < parent.Start {
		return false
	}
	if complete && !e.Late {
		return true
	}
	now, err := d.table.Lookup(parent.Pid)
	if err != nil {
		return !e.Late
	}
	return now.Is(parent.ID)
}

// isOrphan reports whether e's parent cannot have put it in its group.
func (d *descent) isOrphan(e proctable.Entry) bool {
	if e.Parent == 1 {
		return true
	}
	parent, err := d.table.Lookup(e.Parent)
	return err == nil && parent.Session != e.Session
}

func (d *descent) adopt(e proctable.Entry) {
	if d.adoptions[e.Pid] == 0 {
		d.count++
		d.adoptions[e.Pid] = d.count
	}
	d.members[e.Pid] = e
	d.lineage.add(e, d.members[e.Parent])
	if e.Session == e.Pid {
		d.sessions[e.Session] = true
	}
}

func (d *descent) forget(pid int) {
	delete(d.members, pid)
	delete(d.adoptions, pid)
}

// dropLapsedClaims gives up the numbers that may have passed to strangers.
func (d *descent) dropLapsedClaims(entries []proctable.Entry) {
	for _, e := range entries {
		if !d.has(e) && !e.Dead {
			delete(d.groups, e.Pid)
			delete(d.sessions, e.Pid)
		}
	}
	if time.Since(d.scanned) <= claimLife {
		return
	}
	held := map[int]bool{}
	for _, e := range entries {
		if d.has(e) && d.sessions[e.Session] {
			held[e.Session] = true
		}
	}
	d.sessions = held
	clear(d.groups)
}

// judgeGroups finds the groups that hold only members. A part of the table can
// show that a group is mixed, but not that it is pure.
func (d *descent) judgeGroups(entries []proctable.Entry, complete bool) {
	if complete {
		clear(d.groups)
		for _, m := range d.members {
			d.groups[m.Group] = m.Group > 1
		}
	}
	for _, e := range entries {
		if !d.has(e) && !e.Dead {
			delete(d.groups, e.Group)
		}
	}
}

func (d *descent) has(e proctable.Entry) bool {
	m, ok := d.members[e.Pid]
	return ok && e.Is(m.ID)
}
