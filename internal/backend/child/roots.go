//go:build unix

package child

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/goproctree/go-proctree/internal/early/wait"
)

// forkPatience is how long IsRoot waits to learn the pid of a root that is starting.
const forkPatience = 10 * time.Millisecond

var roots = rootSet{pids: map[int]bool{}, starting: map[chan struct{}]bool{}}

// A rootSet has the host's roots that have yet to be reaped.
type rootSet struct {
	mu       sync.Mutex
	pids     map[int]bool
	starting map[chan struct{}]bool // each is closed when its pid is known
}

// add notes the root that start starts.
func (r *rootSet) add(start func() (pid int, err error)) (int, error) {
	known := make(chan struct{})
	defer close(known)
	if !wait.InBubble() { // which only costs other trees a scan
		r.mu.Lock()
		r.starting[known] = true
		r.mu.Unlock()
	}

	pid, err := start()
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.starting, known)
	if err == nil {
		r.pids[pid] = true
	}
	return pid, err
}

func (r *rootSet) remove(pid int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.pids, pid)
}

func (r *rootSet) has(pid int) (has bool, starting []chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.pids[pid] {
		return true, nil
	}
	return false, slices.Collect(maps.Keys(r.starting))
}

// IsRoot reports whether pid is some tree's root, and so no other tree's member.
func IsRoot(pid int) bool {
	is, starting := roots.has(pid)
	for _, known := range starting {
		if is || !wait.AtMost(forkPatience, known) {
			break
		}
		is, _ = roots.has(pid)
	}
	return is
}
