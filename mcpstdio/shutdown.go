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

// Close ends the server, and returns when no process of its tree is alive. A
// Write in progress may first finish, for 2 s at most and no longer than
// ExitWait. Then Close closes stdin and gives the server ExitWait to exit,
// reading its output all the while and discarding the messages. Only then is the
// tree stopped, so a server that exits in time gets no signal. Blocked Reads and
// Writes return.
//
// Close fails only if the tree could not be ended; [Conn.Err] says how the
// server fared. It may be called any number of times.
func (c *Conn) Close() error { return c.shutdown(context.Background()) }

// CloseWrite begins what Close does and returns at once, but leaves the
// server's last messages to be read. Keep reading, or the server may block and
// be stopped when ExitWait is over. The error is always nil.
func (c *Conn) CloseWrite() error {
	c.stop()
	return nil
}

// shutdown is Close, but kills the tree if ctx ends first.
func (c *Conn) shutdown(ctx context.Context) error {
	c.stop()
	defer context.AfterFunc(ctx, func() { _ = c.cmd.Kill() })() // a failure is reported below
	c.drainOnce.Do(c.drain)
	<-c.released
	flush(c.logs, c.strayLines.dst)

	// The tree is over, so this only asks how ending it went.
	if err := c.cmd.Kill(); err != nil {
		return c.describe(err)
	}
	return nil
}

// abandon is Close without the wait.
func (c *Conn) abandon() {
	c.stop()
	go c.drainOnce.Do(c.drain)
}

// stop asks the server to exit, and stops its tree if it has not after
// ExitWait. If it has, the tree sees to any leftovers.
func (c *Conn) stop() { c.stopBecause(errClosed) }

// stopBecause is stop with the error for later writes.
func (c *Conn) stopBecause(cause error) {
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
func (c *Conn) exited() bool {
	_, err := c.cmd.WaitRoot(wait.Ended)
	return err == nil || wait.Closed(c.cmd.Done())
}

// drain takes the output over from Read and consumes it, so that the server
// never blocks on its way out.
func (c *Conn) drain() {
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
		_, err = c.nextMessage()
	}
	_, _ = io.Copy(io.Discard, c.stdout) // what follows a line that broke the rules
	<-c.ended
	_ = c.stdout.Close()
	c.lines = lineReader{}
}

// watch follows the server from its start to the end of its tree.
func (c *Conn) watch() {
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
func (c *Conn) fail(err error) error {
	err = c.describe(err)
	c.errMu.Lock()
	defer c.errMu.Unlock()
	if c.err == nil {
		c.err = err
		c.end(err)
	}
	return err
}

func (c *Conn) describe(err error) error {
	return fmt.Errorf("mcpstdio: server %s: %w", printable.Escape(c.path), err)
}
