package proctree

import (
	"context"
	"fmt"
	"time"

	"github.com/goproctree/go-proctree/internal/early/wait"
)

// idleChecks is how often in one IdleTimeout the output is looked at. Counting
// looks rather than time forgives a host that was suspended with its tree.
const idleChecks = 20

// An IdleError says that a tree was stopped for its silence.
type IdleError struct {
	Timeout time.Duration // the tree's IdleTimeout
	Members []Process     // who was alive when it passed
}

func (e *IdleError) Error() string { return fmt.Sprintf("proctree: no output for %v", e.Timeout) }

// watchForSilence interrupts the tree after IdleTimeout without output. A tree
// whose output is waiting for a slow writer is not silent.
func (t *tree) watchForSilence() (stop func()) {
	ctx, stop := context.WithCancel(context.Background())
	interval := max(t.opts.IdleTimeout/idleChecks, 1)
	go func() {
		var seen int64
		for quiet := 0; quiet < idleChecks; {
			if wait.Sleep(ctx, interval) != nil {
				return
			}
			quiet++
			if written, delivering := t.streams.activity(); written != seen || delivering {
				seen, quiet = written, 0
			}
		}
		idle := &IdleError{Timeout: t.opts.IdleTimeout, Members: t.ladder().members()}
		if ctx.Err() == nil {
			t.interrupt(idle)
		}
	}()
	return stop
}
