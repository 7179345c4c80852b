//go:build unix

package supervise

import (
	"runtime"

	"github.com/goproctree/go-proctree/internal/early/helper"
)

// spareThreads is more than a supervisor ever has blocked in the kernel at once.
const spareThreads = 6

// ReserveThreads starts all the threads that this process will need. They count
// against a limit that the tree can use up, and Go dies if it is refused one.
func ReserveThreads() {
	runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), 2)) // each further processor could ask for a thread
	helper.ReserveThreads(spareThreads)
}
