package ps

import "github.com/goproctree/go-proctree/internal/winproc"

// usageOf answers for every process, which costs no more.
func usageOf([]int) (map[int]usage, error) {
	entries, err := winproc.Snapshot()
	used := map[int]usage{}
	for _, e := range entries {
		used[e.Pid] = usage{e.CPU, e.Resident}
	}
	return used, err
}
