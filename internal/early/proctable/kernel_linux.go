package proctable

import "sync"

// kthreadd is the parent of the kernel's threads, in the first pid namespace.
const kthreadd = 2

var seesKthreadd = sync.OnceValue(func() bool {
	s, err := readStat(kthreadd)
	return err == nil && s.flags&flagKernel != 0
})

// kernelThreads returns the pids that a scan need not read, since they descend
// from no program. They are often half of the table, and one read names them all.
func kernelThreads() map[int]bool {
	if !seesKthreadd() {
		return nil
	}
	pids, _ := childrenOf(kthreadd) // those that it misses are read like any other
	threads := make(map[int]bool, len(pids))
	for _, pid := range pids {
		threads[pid] = true
	}
	return threads
}
