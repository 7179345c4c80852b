//go:build !imitatemacos

package engine

import (
	"github.com/goproctree/go-proctree/internal/backend/attached"
	"github.com/goproctree/go-proctree/internal/procinfo"
)

// describeMembers uses what the tree has read, since /proc is slow.
func describeMembers(tree *attached.Tree) (processes []Process, err error) {
	entries, err := tree.Entries()
	for _, info := range procinfo.DescribeEntries(entries) {
		processes = append(processes, Process(info))
	}
	return oldestFirst(processes), err
}
