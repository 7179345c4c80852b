//go:build unix

package helper

import (
	"sync"
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// idleThreads are all that a helper needs besides those of its goroutines. The
// runtime wakes one whenever a call blocks, and asks for another if the first has
// yet to fall asleep again.
const idleThreads = 2

// ReserveThreads has the runtime start n threads now, and keep them. Later the
// tree may have used up the limit on processes, and a Go program dies if it
// cannot start a thread.
func ReserveThreads(n int) {
	pair, err := socketPair()
	if err != nil {
		return
	}
	defer syscall.Close(pair[0])
	// Each goroutine holds a thread in a read, until the last has one too.
	// LockOSThread would do the same at the price of a further thread.
	readers := make(chan struct{}, n-1)
	var all sync.WaitGroup
	for range n {
		all.Go(func() {
			select {
			case readers <- struct{}{}:
				_, _ = rawfile.FD(pair[0]).Read(make([]byte, 1))
			default:
				rawfile.FD(pair[1]).Close()
			}
		})
	}
	all.Wait()
}
