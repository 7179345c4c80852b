package mcpstdio

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/printable"
	"github.com/goproctree/go-proctree/proctree"
)

// shutdown is Close, but kills the tree if ctx ends first.
func (c *run) shutdown(ctx context.Context) error {
	c.stop()
	defer context.AfterFunc(ctx, func() { _ = c.cmd.Kill() })() // a failure is reported below
	c.drainOnce.Do(c.drain)
	<-c.released
	flush(c.logs, c.strayLines.dst)

	// The tree is over, so this only asks how ending it went.
	return c.describe(c.cmd.Kill())
}

// halt stops the tree without waiting for the server to exit.
func (c *run) halt(ctx context.Context) error {
	c.stop()
	return c.describe(c.cmd.Stop(ctx))
}

// abandon is Close without the wait.
func (c *run) abandon() {
	c.stop()
	go c.drainOnce.Do(c.drain)
}

// stop asks the server to exit, and stops its tree if it has not after
// ExitWait. If it has, the tree sees to any leftovers.
func (c *run) stop() { c.stopBecause(errClosed) }

// stopBecause is stop with the error for later writes.
func (c *run) stopBecause(cause error) {
	c.stopOnce.Do(func() {
		if c.exited() {
			<-c.open.Done() // it is too late to ask, and watch is about to say so
		}
		c.end(cause)
		go func() {
			c.closeStdin()
			ctx, cancel := context.WithTimeout(context.Background(), c.exitWait)
			defer cancel()
			if _, err := c.cmd.WaitRoot(ctx); err != nil {
				_ = c.cmd.Stop(context.Background()) // shutdown reports a failure
			}
		}()
	})
}

// exited reports, without waiting, whether the root is known to have exited.
func (c *run) exited() bool {
	_, err := c.cmd.WaitRoot(wait.Ended)
	return err == nil || wait.Closed(c.cmd.Done())
}

// drain takes the output over from Read and consumes it, so that the server
// never blocks on its way out.
func (c *run) drain() {
	c.readMu.Lock()
	err := c.readErr
	if err == nil {
		c.readErr = io.EOF
	}
	c.unread = bytes.Clone(c.unread) // it points into c.lines
	c.readMu.Unlock()

	c.deadlineMu.Lock()
	c.draining = true
	_ = c.stdout.SetReadDeadline(time.Time{})
	c.deadlineMu.Unlock()

	for err == nil {
		_, _, err = c.nextMessage()
	}
	_, _ = io.Copy(io.Discard, c.stdout) // what follows a line that broke the rules
	<-c.ended
	_ = c.stdout.Close()
	c.lines = lineReader{}
}

// watch follows the server from its start to the end of its tree.
func (c *run) watch() {
	exit, err := c.cmd.WaitRoot(context.Background())
	failed := true
	if c.open.Err() != nil {
		// Nobody is waiting for an answer, so the root's children get their
		// time to finish writing.
		<-c.cmd.Done()
		failed = err != nil || !exit.Success() && !exit.Unknown && !c.cmd.Result().Stopped
	}
	if failed {
		stderr := c.stderr.lastWords()
		if err == nil {
			err = &proctree.ExitError{Exit: exit, Stderr: stderr}
		}
		_ = c.fail(fmt.Errorf("it ended unexpectedly: %w%s", err, quoteStderr(c.cmd, stderr)))
	} else if err := c.cmd.Wait(); errors.Is(err, proctree.ErrCutShort) {
		_ = c.fail(err)
	}
	_ = c.stdin.Close()
	c.stdout.Finish()
	close(c.ended)

	<-c.cmd.Done()
	c.stderr.finish()
	close(c.released)
}

// fail records why the connection is over, unless a reason is known already,
// and returns err as the caller should see it.
func (c *run) fail(err error) error {
	err = c.describe(err)
	c.errMu.Lock()
	defer c.errMu.Unlock()
	if c.err == nil {
		c.err = err
		c.end(err)
	}
	return err
}

func (c *run) describe(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("mcpstdio: server %s: %w", printable.Escape(c.path), err)
}
