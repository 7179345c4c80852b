//go:build unix

package child

import (
	"sync"
	"time"

	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/wait"
)

// maxPollInterval is how late Poll can be in seeing an exit.
const maxPollInterval = 100 * time.Millisecond

// A groupFate is what became of the group that a child founded.
type groupFate int

const (
	groupUnknown groupFate = iota // but its number was ours a moment ago
	groupRemains
	groupInDoubt // it is gone, or has had time to go and leave its number to a stranger
)

// lastAlive allows for how long ago the child may have exited.
func (s status) lastAlive(seen time.Time) status {
	if s.group == groupUnknown && time.Since(seen) > proctable.MaxAbsence {
		s.group = groupInDoubt
	}
	return s
}

// Exited reports whether the exit has been seen.
func (p *Process) Exited() bool { return wait.Closed(p.exited) }

// Watch has the kernel report the exit, from the first call of Wait on. That call
// waits for a short run by itself, which saves waking a goroutine.
func (p *Process) Watch() {
	p.watch = sync.OnceFunc(func() {
		if s, exited := exitSoon(p.Pid); exited {
			p.setExited(s)
		} else {
			go func() { p.setExited(awaitExit(p.Pid)) }()
		}
	})
}

// WatchClosely is Watch for a child that the kernel reaps, even while the host is
// stopped. It begins at once, and keeps looking, to know how old the exit can be.
func (p *Process) WatchClosely() {
	seen, exit := p.Forked, make(chan status, 1)
	go func() { exit <- awaitExit(p.Pid) }()
	go func() {
		for {
			select {
			case now := <-nextMultiple(maxPollInterval):
				if _, exited := pollExit(p.Pid); !exited {
					seen = now
				}
			case s := <-exit:
				p.setExited(s.lastAlive(seen))
				return
			}
		}
	}()
}

// nextMultiple makes all children's polls fall on the same instants, so that the
// host wakes once for all of them.
func nextMultiple(interval time.Duration) <-chan time.Time {
	now := time.Now()
	return time.After(interval - now.Sub(now.Truncate(interval)))
}

// Poll looks for the exit at growing intervals.
func (p *Process) Poll() {
	go func() {
		seen := p.Forked
		for interval := time.Millisecond; ; interval = min(interval+interval/4, maxPollInterval) {
			now := time.Now()
			if s, exited := pollExit(p.Pid); exited {
				p.setExited(s.lastAlive(seen))
				return
			}
			seen = now
			select {
			case <-nextMultiple(interval):
			case <-p.hurry:
			}
		}
	}()
}

// Hurry makes Poll look now.
func (p *Process) Hurry() {
	select {
	case p.hurry <- struct{}{}:
	default:
	}
}

func (p *Process) setExited(s status) {
	s.exit.Unknown = s.exit.Unknown || p.foreign
	if s.exit.Unknown {
		roots.Delete(p.Pid)
	}
	if s.exit.Unknown && p.OnLost != nil {
		p.OnLost(s.group == groupInDoubt)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.status, p.released = s, s.exit.Unknown
	if p.mayReap {
		p.reapLocked()
	}
	close(p.exited)
}
