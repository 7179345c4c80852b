package exec

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/goproctree/go-proctree/internal/early/wait"
)

// watchContext calls Cancel when the context ends, and kills after WaitDelay.
// stop returns what Wait is to report if the command succeeds all the same.
func (c *Cmd) watchContext() (stop func() error) {
	waited, outcome := make(chan struct{}), make(chan error, 1)
	callOff := context.AfterFunc(c.ctx, func() {
		err := c.cancel()
		if c.WaitDelay != 0 && !wait.AtMost(c.WaitDelay, waited) {
			if killErr := c.Process.Kill(); killErr != nil && !errors.Is(killErr, os.ErrProcessDone) {
				err = fmt.Errorf("exec: killing Cmd: %w", killErr)
			}
		}
		outcome <- err
	})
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
