//go:build unix

package members

import (
	"slices"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// An Ancestor is what a member's children have in their Lineage: its Start, or one
// of its Versions. The other field is 0. The kernel never gives either to another
// process, so it proves membership even after that member has gone.
type Ancestor struct {
	Start   int64
	Version uint32
}

// ancestorScans is how many scans an Ancestor is kept for once its process has
// gone or called exec. The first finds all its children; the rest allow for scans
// that overlap.
const ancestorScans = 16

// TrustLineage makes the kernel's lineage a proof of membership, if it is right
// about a root that host has just started. It reports whether it is.
func (t *Tree) TrustLineage(host, root proctable.Entry) bool {
	got := root.Lineage
	if host.Lineage.Version == 0 || got.Version == 0 || got.Version == host.Lineage.Version ||
		root.Start <= host.Start || got.ParentStart != host.Start ||
		got.ParentVersion != 0 && got.ParentVersion != host.Lineage.Version {
		return false
	}
	t.RememberAncestors([]Ancestor{{Start: root.Start}, {Version: got.Version}})
	return true
}

// RememberAncestors adds the Ancestors of a Tree that trusts the lineage.
func (t *Tree) RememberAncestors(ancestors []Ancestor) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, a := range ancestors {
		if t.ancestors == nil {
			t.ancestors = map[Ancestor]int{}
		}
		t.ancestors[a], t.versionsInDoubt = ancestorScans, t.versionsInDoubt && a.Version == 0
	}
}

// Ancestors returns what another process needs to go on following the lineage.
func (t *Tree) Ancestors() []Ancestor {
	t.mu.Lock()
	defer t.mu.Unlock()
	var ancestors []Ancestor
	for a := range t.ancestors {
		if a.Version == 0 || !t.versionsInDoubt {
			ancestors = append(ancestors, a)
		}
	}
	return ancestors
}

// Look reads pid and its new descendants, and has notices watch them. It is much
// quicker than a scan, so as to see a daemon's parent before that has gone.
func (t *Tree) Look(pid int, notices proctable.Notices) {
	seen := map[int]bool{}
	t.mu.Lock()
	for id := range t.known {
		seen[id.Pid] = true
	}
	t.mu.Unlock()

	var entries []proctable.Entry
	for queue := []int{pid}; len(queue) > 0; queue = queue[1:] {
		notices.Watch(queue[0]) // first, so that nothing happens unseen
		if e, err := t.Table.Lookup(queue[0]); err == nil {
			entries = append(entries, e)
		}
		for _, child := range proctable.Children(queue[0]) {
			if !seen[child] {
				seen[child], queue = true, append(queue, child)
			}
		}
	}
	t.observe(proctable.Snapshot{Entries: entries}, false)
}

// descends reports whether e is an Ancestor, or was forked by one.
func (t *Tree) descends(e proctable.Entry) bool {
	return t.ancestors[Ancestor{Start: e.Start}] > 0 ||
		t.ancestors[Ancestor{Start: e.Lineage.ParentStart}] > 0 ||
		t.ancestors[Ancestor{Version: e.Lineage.ParentVersion}] > 0 && !t.versionsInDoubt
}

// noteAncestors reports whether members, zombies included, gave any new proof.
func (t *Tree) noteAncestors(members []proctable.Entry) bool {
	before := len(t.ancestors)
	for _, m := range members {
		if t.ancestors != nil && m.Lineage.Version != 0 && m.Start != 0 {
			t.ancestors[Ancestor{Start: m.Start}] = ancestorScans
			t.ancestors[Ancestor{Version: m.Lineage.Version}] = ancestorScans
		}
	}
	if t.versionsInDoubt && t.program != nil {
		members = append(slices.Clone(members), t.program.self)
	}
	if t.versionsInDoubt && bearOutVersions(members) {
		t.versionsInDoubt = false
		return true
	}
	return len(t.ancestors) > before
}

// bearOutVersions reports whether one of members has the version of a parent that is among them.
// The record is private, and a misreading would kill a stranger.
func bearOutVersions(members []proctable.Entry) bool {
	versions := map[int]uint32{}
	for _, m := range members {
		versions[m.Pid] = m.Lineage.Version
	}
	return slices.ContainsFunc(members, func(m proctable.Entry) bool {
		return m.Lineage.ParentVersion != 0 && m.Lineage.ParentVersion == versions[m.Parent]
	})
}

// ageAncestors counts one whole scan.
func (t *Tree) ageAncestors() {
	for a := range t.ancestors {
		if t.ancestors[a]--; t.ancestors[a] == 0 {
			delete(t.ancestors, a)
		}
	}
}
