package proctable

import (
	"runtime"
	"sync"
)

// A further reader is woken for each readsEach files of /proc, up to maxReaders.
const readsEach, maxReaders = 32, 4

// Spread calls read(0) to read(n-1), which it shares among the processors.
// Helpers have one, and so start no thread for it.
func Spread(n int, read func(i int)) {
	var mu sync.Mutex
	next := 0
	work := func() {
		for {
			mu.Lock()
			i := next
			next++
			mu.Unlock()
			if i >= n {
				return
			}
			read(i)
		}
	}
	var others sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), n/readsEach, maxReaders) - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
}
