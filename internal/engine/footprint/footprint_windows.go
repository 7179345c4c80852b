package footprint

import (
	"slices"

	"github.com/goproctree/go-proctree/internal/winproc"
)

// Exceeds reports whether the processes' working sets come to more than limit bytes.
func Exceeds(pids []int, limit int64) (bool, error) {
	entries, err := winproc.Snapshot()
	var total int64
	for _, entry := range entries {
		if slices.Contains(pids, entry.Pid) {
			total += entry.Resident
		}
	}
	return total > limit, err
}
