//go:build unix

package tracked

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
)

const (
	minScanInterval = 100 * time.Millisecond
	maxScanInterval = 5 * time.Second

	// restFactor is how many times its own length the poller rests after a scan,
	// which keeps it near 1% of a core however large the table is.
	restFactor = 100
)

// poller scans the table for all polling trees at once.
var poller sharedPoller

type sharedPoller struct {
	mu       sync.Mutex
	backends map[*backend]bool
	idle     chan struct{} // closed when the last tree is removed
}

func (p *sharedPoller) add(b *backend) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.backends) == 0 {
		p.backends, p.idle = map[*backend]bool{}, make(chan struct{})
		go p.run(p.idle)
	}
	p.backends[b] = true
}

func (p *sharedPoller) remove(b *backend) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.backends[b] {
		return
	}
	if delete(p.backends, b); len(p.backends) == 0 {
		close(p.idle)
	}
}

func (p *sharedPoller) run(idle <-chan struct{}) {
	var told map[*backend][]proctable.ID
	for rest := minScanInterval; ; {
		select {
		case <-idle:
			return
		case <-time.After(rest):
		}
		began := time.Now()
		told = p.scan(told)
		rest = min(max(restFactor*time.Since(began), minScanInterval), maxScanInterval)
	}
}

// scan lets each tree note its members, and tells the guard of those that differ
// from what it was told before.
func (p *sharedPoller) scan(told map[*backend][]proctable.ID) map[*backend][]proctable.ID {
	p.mu.Lock()
	backends := slices.Collect(maps.Keys(p.backends))
	p.mu.Unlock()
	trees := make([]*track.Tree, len(backends))
	for i, b := range backends {
		trees[i] = &b.Tree
	}
	members, err := track.MembersOfAll(proctable.System, trees)
	if err != nil {
		return told
	}
	latest := make(map[*backend][]proctable.ID, len(backends))
	for i, b := range backends {
		if latest[b] = ids(members[i]); !slices.Equal(latest[b], told[b]) {
			_ = b.inform(latest[b]) // the guard's replacement is told in any case
		}
	}
	return latest
}
