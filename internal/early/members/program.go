//go:build unix

package members

import (
	"slices"
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/marker"
	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// A Program describes a tree with no root: all that a host starts from some moment on. The host
// bears the tree's marker and stamp itself, so every child has them from birth.
type Program struct {
	Host     proctable.ID
	Since    proctable.ID   // as [proctable.FromNow] gives it
	Disowned []proctable.ID // see [Tree.Disown]
	Stamps   []Stamps       // see [Tree.DisownStamps]
}

// program is the state of such a tree. The tree's lock covers it.
type program struct {
	host, since proctable.ID
	self        proctable.Entry
	disowned    map[int]proctable.ID
	stamps      []Stamps
}

// OfProgram returns the tree that p describes. Set its marks and Sieve before the first call.
func OfProgram(table proctable.Table, p Program) *Tree {
	t := &Tree{Table: table, Root: proctable.ID{Start: p.Host.Start}, group: groupLost}
	t.program = &program{host: p.Host, since: p.Since, stamps: p.Stamps, disowned: map[int]proctable.ID{}}
	for _, id := range p.Disowned {
		t.program.disowned[id.Pid] = id
	}
	if proctable.OS == "darwin" {
		t.Root.Start = p.Since.Start // which is exact here, and saves a scan most of its reading
		if t.program.self, _ = table.Lookup(syscall.Getpid()); t.program.self.Lineage.Version != 0 {
			t.ancestors, t.versionsInDoubt = map[Ancestor]int{}, true
		}
	}
	return t
}

// IsProgram reports whether the tree is from [OfProgram].
func (t *Tree) IsProgram() bool { return t.program != nil }

// Program returns what another process needs to go on with the tree.
func (t *Tree) Program() Program {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := Program{Host: t.program.host, Since: t.program.since, Stamps: slices.Clone(t.program.stamps)}
	for pid, id := range t.program.disowned {
		if e, err := t.Table.Lookup(pid); proctable.Gone(err) || err == nil && !e.Is(id) {
			delete(t.program.disowned, pid)
		} else {
			p.Disowned = append(p.Disowned, id)
		}
	}
	return p
}

// Disown takes processes out of a program's tree, with all that they start. It asks list for them
// until that has no new one, since any may fork before it has lost the stamp.
func (t *Tree) Disown(list func() []int) {
	for round, news := 0, true; news && round < maxStampRounds; round++ {
		news = false
		for _, pid := range list() {
			e, err := t.Table.Lookup(pid)
			t.mu.Lock()
			news = err != nil || t.disown(e) || news
			t.mu.Unlock()
		}
	}
}

// Stamps are a host's own, from one to another.
type Stamps struct{ First, Last proctable.Stamp }

// DisownStamps has every scan disown the orphans that bear one of stamps and lack the marker. It
// returns the host's children, which a helper would take for orphans.
func (t *Tree) DisownStamps(stamps Stamps) (children []proctable.ID) {
	const most = 64 // the scans have found all who bear an older one
	t.mu.Lock()
	t.program.stamps = append(t.program.stamps[max(len(t.program.stamps)-most, 0):], stamps)
	t.mu.Unlock()
	living, _ := t.Members() // after a failure, the next one finds them
	t.mu.Lock()
	defer t.mu.Unlock()
	clear(t.known) // so that the next scan reads their stamps again
	return IDs(slices.DeleteFunc(living, func(m proctable.Entry) bool { return !t.program.isChild(m) }))
}

// disown reports whether e was the tree's until now.
func (t *Tree) disown(e proctable.Entry) bool {
	if t.program.disowned[e.Pid] == e.ID {
		return false
	}
	t.program.disowned[e.Pid] = e.ID
	delete(t.known, e.ID)
	delete(t.ancestors, Ancestor{Start: e.Start})
	delete(t.ancestors, Ancestor{Version: e.Lineage.Version})
	if stamp := proctable.StampOf(e.Pid); t.Stamp.Covers(stamp) {
		_ = proctable.PutStamp(e.Pid, stamp.Without(t.hostStamp())) // a set-uid program refuses, and is known by its ID
	}
	return true
}

// hostStamp is the tree's, but for the number from around it, which the host loses when it is itself
// disowned.
func (t *Tree) hostStamp() proctable.Stamp {
	if now := proctable.StampOf(syscall.Getpid()); now.Number() == t.Stamp.Number() {
		return now
	}
	return t.Stamp.Number() // that is not known, and is better lost than brought back
}

// disownDescendants follows the disowned to their children, sessions and stamps.
func (t *Tree) disownDescendants(entries []proctable.Entry) {
	if t.program == nil {
		return
	}
	isDisowned := func(pid int) bool {
		id, ok := t.program.disowned[pid]
		return ok && t.exists(id)
	}
	bearsStamp := func(e proctable.Entry) bool {
		return e.Stamp != 0 && !marker.Contains(e.Marker, t.Token) &&
			slices.ContainsFunc(t.program.stamps, func(s Stamps) bool { return e.Stamp.Between(s.First, s.Last) }) &&
			!t.Stamp.Covers(proctable.StampOf(e.Parent))
	}
	for news := len(t.program.disowned)+len(t.program.stamps) > 0; news; {
		news = false
		for _, e := range entries {
			if !t.program.disowns(e) && (isDisowned(e.Parent) || isDisowned(e.Session) || bearsStamp(e)) {
				news = t.disown(e) || news
			}
		}
	}
}

// The methods of a nil program report false.

// disowns is true of the host too, which shows the marker once it has called exec.
func (p *program) disowns(e proctable.Entry) bool {
	return p != nil && (p.disowned[e.Pid] == e.ID || e.ID == p.host)
}

// started reports whether the host has forked e since the tree began. As pid 1, it is also the
// parent of every orphan.
func (p *program) started(e proctable.Entry) bool {
	if p == nil || byAge(e, proctable.Entry{ID: p.since}) < 0 {
		return false
	}
	return p.isChild(e) && e.Parent != 1 || e.Lineage.Version != 0 && e.Lineage.ParentStart == p.host.Start
}

func (p *program) isOwnHelper(e proctable.Entry) bool { return p != nil && p.isChild(e) && IsHelper(e) }

// isChild is false in a helper, which acts when the host's pid may be a stranger's.
func (p *program) isChild(e proctable.Entry) bool {
	return e.Parent == p.host.Pid && e.Parent == syscall.Getpid()
}

// BereavedHelpers returns those of living that are the helpers of a host that has died.
func BereavedHelpers(living []proctable.Entry) (pids []int) {
	alive := map[int]bool{}
	for _, m := range living {
		alive[m.Pid] = true
	}
	for _, m := range living {
		if !alive[m.Parent] && IsHelper(m) {
			pids = append(pids, m.Pid)
		}
	}
	return pids
}
