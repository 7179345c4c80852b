package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/proctree"
)

// cancellable reports whether the end of the context can do anything to the command.
func (c *Cmd) cancellable() bool {
	return c.ctx != nil && c.ctx.Done() != nil && (c.Cancel != nil || c.WaitDelay != 0)
}

// watchContext calls Cancel when the context ends, and kills whatever outlasts the
// delay. stop returns what Wait is to report if the command succeeds all the same.
func (c *Cmd) watchContext() (stop func() error) {
	tree, delay := c.Process.tree(), c.WaitDelay
	if tree != nil {
		delay = cmp.Or(delay, c.Options.Grace, proctree.DefaultGrace)
	}
	waited, outcome := make(chan struct{}), make(chan error, 1)
	callOff := sync.OnceValue(context.AfterFunc(c.ctx, func() {
		if tree != nil && tree.onlyCopying() { // os/exec would have stopped watching
			outcome <- nil
			return
		}
		err := c.cancel()
		if tree != nil {
			tree.allow(delay)
		}
		if delay != 0 && !wait.AtMost(delay, waited) {
			if killErr := c.Process.Kill(); killErr != nil && !errors.Is(killErr, os.ErrProcessDone) {
				err = fmt.Errorf("exec: killing Cmd: %w", killErr)
			}
		}
		outcome <- err
	}))
	if tree != nil {
		tree.callOff = callOff
	}
	return sync.OnceValue(func() error {
		if callOff() {
			return nil
		}
		close(waited)
		return <-outcome
	})
}

func (c *Cmd) cancel() error {
	if c.Cancel == nil {
		return nil
	}
	switch err := c.Cancel(); {
	case err == nil:
		return c.ctx.Err()
	case errors.Is(err, os.ErrProcessDone):
		return nil
	default:
		return fmt.Errorf("exec: canceling Cmd: %w", err)
	}
}
