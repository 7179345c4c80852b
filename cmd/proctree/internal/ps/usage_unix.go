//go:build unix

package ps

import "github.com/goproctree/go-proctree/internal/early/proctable"

func usageOf(pids []int) (map[int]usage, error) {
	used := map[int]usage{}
	for _, pid := range pids {
		if e, err := proctable.System.Lookup(pid); err == nil {
			used[pid] = usage{e.CPU, e.Resident}
		}
	}
	return used, nil
}
