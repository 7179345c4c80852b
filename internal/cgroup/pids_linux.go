package cgroup

import (
	"math"
	"path"

	"github.com/goproctree/go-proctree/internal/early/cgroupfs"
)

// ProcessLimit returns the lowest pids.max over the host that can be read.
func ProcessLimit() uint64 {
	dirs := []string{"/sys/fs/cgroup/pids"} // a container's, under cgroup v1
	own, _ := Own()
	for dir := string(own); len(dir) > 1; dir = path.Dir(dir) {
		dirs = append(dirs, dir)
	}
	lowest := uint64(math.MaxUint64)
	for _, dir := range dirs {
		if limit, err := cgroupfs.Dir(dir).Value("pids.max", ""); err == nil && limit > 0 {
			lowest = min(lowest, uint64(limit))
		}
	}
	return lowest
}
