//go:build unix

package kill

import "github.com/goproctree/go-proctree/internal/early/proctable"

// parents maps each living process to its parent.
func parents() map[int]int {
	table, _ := proctable.System.Scan(proctable.Query{}) // it was read a moment ago, to list the trees
	living := map[int]int{}
	for _, e := range table.Entries {
		if !e.Dead {
			living[e.Pid] = e.Parent
		}
	}
	return living
}

// isRunning reports whether pid has a processor or wants one. Only Linux tells.
func isRunning(pid int) bool {
	_, runnable := proctable.Queued(pid)
	return runnable
}
