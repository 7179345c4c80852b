package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/goproctree/go-proctree/internal/early/wait"
)

// idleChecks is how often in one IdleTimeout the output is looked at. Counting
// looks rather than time forgives a host that was suspended with its tree.
const idleChecks = 20

// A Silence is why a tree was stopped after IdleTimeout.
type Silence struct {
	Timeout time.Duration
	Members []Process // who was alive when it passed
}

func (s *Silence) Error() string { return fmt.Sprintf("proctree: no output for %v", s.Timeout) }

// watchForSilence interrupts the tree after IdleTimeout without output. A tree
// whose output is waiting for a slow writer is not silent.
func (t *Tree) watchForSilence() (stop func()) {
	ctx, stop := context.WithCancel(context.Background())
	interval := max(t.opts.IdleTimeout/idleChecks, 1)
	go func() {
		var seen int64
		for quiet := 0; quiet < idleChecks; {
			if wait.Sleep(ctx, interval) != nil {
				return
			}
			quiet++
			if written, delivering := t.Streams.Activity(); written != seen || delivering {
				seen, quiet = written, 0
			}
		}
		idle := &Silence{Timeout: t.opts.IdleTimeout, Members: t.members()}
		if ctx.Err() == nil {
			t.interrupt(idle)
		}
	}()
	return stop
}
