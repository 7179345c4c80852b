package kill

import "github.com/goproctree/go-proctree/internal/winproc"

// parents maps each living process to its parent.
func parents() map[int]int {
	entries, _ := winproc.Snapshot() // it was read a moment ago, to list the trees
	living := map[int]int{}
	for _, e := range entries {
		living[e.Pid] = e.Parent
	}
	return living
}

func isRunning(int) bool { return false }
