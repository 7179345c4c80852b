//go:build !imitatemacos

package engine

import (
	"github.com/goproctree/go-proctree/internal/backend/attached"
	"github.com/goproctree/go-proctree/internal/procinfo"
)

// describeMembers uses what the tree has read, since /proc is slow.
func describeMembers(tree heldTree) (processes []Process, err error) {
	running, ok := tree.(*attached.Tree)
	if !ok {
		pids, err := tree.Members()
		return Describe(pids), err
	}
	entries, err := running.Entries()
	for _, info := range procinfo.DescribeEntries(entries) {
		processes = append(processes, Process(info))
	}
	return oldestFirst(processes), err
}
