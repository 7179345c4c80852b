//go:build unix

package scanning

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
	backends map[*tree]bool
	idle     chan struct{} // closed when the last tree is removed
}

func (p *sharedPoller) add(b *tree) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.backends) == 0 {
		p.backends, p.idle = map[*tree]bool{}, make(chan struct{})
		go p.run(p.idle)
	}
	p.backends[b] = true
}

func (p *sharedPoller) remove(b *tree) {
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
	var told map[*tree][]proctable.ID
	for rest := minScanInterval; ; {
		select {
		case <-idle:
			return
		case <-time.After(rest):
		}
		began := time.Now()
		told = p.scan(told)
		rest = restAfter(time.Since(began))
	}
}

func restAfter(scan time.Duration) time.Duration {
	return min(max(restFactor*scan, minScanInterval), maxScanInterval)
}

// scan lets each tree note its members, and tells the guard of those that differ
// from what it was told before.
func (p *sharedPoller) scan(told map[*tree][]proctable.ID) map[*tree][]proctable.ID {
	p.mu.Lock()
	backends := slices.Collect(maps.Keys(p.backends))
	p.mu.Unlock()
	trees := make([]*members.Tree, len(backends))
	for i, b := range backends {
		trees[i] = &b.Tree
	}
	living, _, err := members.MembersOfAll(proctable.System, trees)
	if err != nil {
		return told
	}
	latest := make(map[*tree][]proctable.ID, len(backends))
	for i, b := range backends {
		if latest[b] = members.IDs(living[i]); !slices.Equal(latest[b], told[b]) {
			b.inform(latest[b])
		}
	}
	return latest
}
