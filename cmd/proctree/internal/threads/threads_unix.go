//go:build unix

package threads

import (
	"runtime"

	"github.com/goproctree/go-proctree/internal/early/helper"
)

// spare is more than a supervisor ever has blocked in the kernel at once.
const spare = 6

// Reserve starts all the threads that this process will need.
func Reserve() {
	runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), 2)) // each further processor could ask for a thread
	helper.ReserveThreads(spare)
}
