//go:build unix

package members

import (
	"slices"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

func TestGroupOfAnUnnamedRoot(t *testing.T) {
	tree, table := newTree(
		proc{pid: 10, parent: 1, group: 10, start: 100, marker: "ours"},
		proc{pid: 11, parent: 1, group: 10, start: 101},
		proc{pid: 12, parent: 1, group: 5, start: 101, marker: "ours"}, // in a stranger's group
		proc{pid: 13, parent: 1, group: 5, start: 101},
	)
	tree.Root = proctable.ID{}
	mustKill(t, tree)
	table.wantSignalled(t, 10, 11, 12)
}

// An eventfulTable has something happen at the end of each scan.
type eventfulTable struct {
	*fakeTable
	event func()
}

func (e eventfulTable) Scan(q proctable.Query) (proctable.Snapshot, error) {
	defer e.event()
	return e.fakeTable.Scan(q)
}

// A scan that began while the group was proof enough has not read the markers in it.
func TestGroupLosesItsRootDuringAScan(t *testing.T) {
	orphan := proc{pid: 11, parent: 1, group: 10, start: 101, marker: "ours"}
	daemon := proc{pid: 12, parent: 1, group: 12, start: 101, marker: "ours"}
	want := []proctable.ID{orphan.entry().ID, daemon.entry().ID}

	t.Run("reaped", func(t *testing.T) {
		tree, table := newTree(orphan, daemon)
		tree.Table = eventfulTable{table, tree.RootReaped}
		if found, err := tree.Members(); err != nil || !slices.Equal(IDs(found), want) {
			t.Errorf("found %+v, %v", found, err)
		}
	})
	t.Run("while we were frozen", func(t *testing.T) {
		tree, table := newTree(orphan, daemon)
		tree.looked = time.Now().Add(-time.Hour)
		if found, _, err := MembersOfAll(table, []*Tree{tree}); err != nil || !slices.Equal(IDs(found[0]), want) {
			t.Errorf("found %+v, %v", found, err)
		}
	})
}
