package reaper

import (
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/cgroup"
	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// threadMargin is more processes than a tree can start while it has a stub.
const threadMargin = 2048

// A census is how many threads the system had, and how many the host's cgroup may.
type census struct {
	taken          time.Time
	threads, limit uint64
}

var lastCensus atomic.Pointer[census]

// threadsToSpare reports whether every limit on processes is far off. A helper dies
// if it can get no thread, so otherwise it must start before the tree does.
func threadsToSpare() bool {
	c := lastCensus.Load()
	if c == nil || time.Since(c.taken) > time.Second {
		c = &census{time.Now(), uint64(proctable.Threads()), cgroup.ProcessLimit()}
		lastCensus.Store(c)
	}
	var user unix.Rlimit
	return unix.Getrlimit(unix.RLIMIT_NPROC, &user) == nil && min(user.Cur, c.limit) > c.threads+threadMargin
}
