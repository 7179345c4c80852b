//go:build unix

package kill

import (
	"github.com/goproctree/go-proctree/cmd/proctree/internal/ps"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/proctree"
)

// withTerminal returns a member that is on another terminal than the root's, or
// whose end would hang up on a process outside the tree.
func withTerminal(tree ps.Tree) (proctree.Process, bool) {
	table, _ := proctable.System.Scan(proctable.Query{}) // it was read a moment ago, to list the tree
	terminals := map[int]uint32{}
	for _, e := range table.Entries {
		if !e.Dead {
			terminals[e.Pid] = e.Terminal
		}
	}
	own := terminals[tree.Root().Pid]
	for _, p := range tree.Processes {
		if t := terminals[p.Pid]; t != 0 && t != own {
			return p, true
		}
		delete(terminals, p.Pid)
	}
	return soleMaster(tree.Processes, terminals)
}
