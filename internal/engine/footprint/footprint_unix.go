//go:build darwin || freebsd || linux || netbsd || openbsd

package footprint

import "github.com/goproctree/go-proctree/internal/early/proctable"

// Exceeds reports whether the processes together hold more than limit bytes.
func Exceeds(pids []int, limit int64) (bool, error) {
	var total int64
	sizes := make([]int64, len(pids))
	for i, pid := range pids {
		entry, err := proctable.System.Lookup(pid)
		if err != nil && !proctable.Gone(err) {
			return false, err
		}
		sizes[i] = entry.Resident
		total += entry.Resident
	}
	// That counted a shared page once for each process. A true share costs more
	// to find, so take only as many as settle the question.
	for i := 0; i < len(pids) && total > limit; i++ {
		total += share(pids[i], sizes[i]) - sizes[i]
	}
	return total > limit, nil
}
