//go:build unix

package members

import (
	"slices"
	"testing"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

var (
	hostProc   = proc{pid: 5, start: 50, lineage: proctable.Lineage{Version: 500}}
	forkedRoot = proc{pid: 10, parent: 5, group: 10, start: 100, lineage: forkedBy(hostProc, 1000)}
)

func forkedBy(parent proc, version uint32) proctable.Lineage {
	return proctable.Lineage{Version: version, ParentStart: parent.start, ParentVersion: parent.lineage.Version}
}

// orphan has left the group and shows no marker.
func orphan(pid int, lineage proctable.Lineage) proc {
	return proc{pid: pid, parent: 1, group: pid, start: int64(100 + pid), lineage: lineage}
}

func trustingTree(t *testing.T, procs ...proc) (*Tree, *fakeTable) {
	t.Helper()
	tree, table := newTree(append(procs, forkedRoot)...)
	if !tree.TrustLineage(hostProc.entry(), forkedRoot.entry()) {
		t.Fatal("a true lineage was not trusted")
	}
	return tree, table
}

func wantLiving(t *testing.T, tree *Tree, want ...int) {
	t.Helper()
	found, err := tree.Members()
	var got []int
	for _, m := range found {
		got = append(got, m.Pid-base)
	}
	if slices.Sort(got); err != nil || !slices.Equal(got, want) {
		t.Errorf("members = %v, %v; want %v", got, err, want)
	}
}

func TestLineageFindsOrphansAndNoStranger(t *testing.T) {
	byStart := orphan(30, proctable.Lineage{Version: 1030, ParentStart: forkedRoot.start})
	byVersion := orphan(31, proctable.Lineage{Version: 1031, ParentStart: 1, ParentVersion: forkedRoot.lineage.Version})
	tree, _ := trustingTree(t, byStart, byVersion,
		orphan(20, forkedBy(byVersion, 1020)),
		orphan(40, forkedBy(hostProc, 1040)),
		orphan(41, proctable.Lineage{}),
		// A version and a unique id are not to be confused.
		orphan(42, proctable.Lineage{Version: 1042, ParentStart: 1000, ParentVersion: 100}))
	wantLiving(t, tree, 10, 20, 30, 31)
}

func TestLineageOutlastsAParentAndItsExec(t *testing.T) {
	parent := orphan(20, forkedBy(forkedRoot, 1020))
	tree, table := trustingTree(t, parent)
	wantLiving(t, tree, 10, 20)
	guard, _ := newTree()
	guard.Table = table
	guard.RememberAncestors(tree.Ancestors())

	delete(table.procs, parent.pid)
	table.add(orphan(21, proctable.Lineage{Version: 1021, ParentStart: 1, ParentVersion: 1020}))
	wantLiving(t, guard, 10, 21)
	for range ancestorScans + 1 {
		wantLiving(t, tree, 10, 21)
	}
	if got := tree.Ancestors(); len(got) != 4 {
		t.Errorf("ancestors = %v, want only those of the two that live", got)
	}
}

func TestLineageThatIsWrongAboutTheRootProvesNothing(t *testing.T) {
	for name, lineage := range map[string]proctable.Lineage{
		"absent":                   {},
		"another parent":           {Version: 1000, ParentStart: 1, ParentVersion: 500},
		"another parent's version": {Version: 1000, ParentStart: 50, ParentVersion: 7},
		"the host's own version":   {Version: 500, ParentStart: 50},
	} {
		t.Run(name, func(t *testing.T) {
			root := forkedRoot
			root.lineage = lineage
			tree, _ := newTree(root, orphan(20, forkedBy(root, 1020)))
			if tree.TrustLineage(hostProc.entry(), root.entry()) {
				t.Error("it was trusted")
			}
			wantLiving(t, tree, 10)
		})
	}
}
