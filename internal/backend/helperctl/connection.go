//go:build unix

package helperctl

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/internal/early/wait"
)

// host is this process's one connection to its guard.
var host = connection{trees: map[int]*Guard{}, attended: map[int]bool{}, cleaners: map[*Cleaner]bool{}}

// A connection keeps a guard running and informed. Its lock is never held across
// a wait: whatever takes time is left to a catch-up, which callers may wait for.
type connection struct {
	mu         sync.Mutex
	process    *Process          // nil if none is running
	trees      map[int]*Guard    // what the guard is to know, by number
	numbered   int               // the latest
	attended   map[int]bool      // the trees for which monitor runs
	cleaners   map[*Cleaner]bool // those that wait for the guard, if the host dies
	backlog    []byte            // what the socket had no room for
	catchUp    *catchUp          // nil if none is under way
	monitoring bool
	dismissing bool // monitor's read has a deadline
}

// A catchUp starts a guard if there is none, and waits until it has been told everything.
// Trees share it, so it has no channel, which would belong to one testing/synctest bubble.
type catchUp struct {
	finish func() // runs once, and every call waits for that run
	err    error
}

// wait returns at once for a nil catchUp.
func (u *catchUp) wait(ctx context.Context) error {
	if u == nil {
		return nil
	}
	if err := wait.For(ctx, wait.Go(u.finish)); err != nil {
		return err
	}
	return u.err
}

// attend has monitor keep a guard running for a tree, until neglect. The caller holds the lock,
// as for the three methods below.
func (c *connection) attend(tree int) {
	c.attended[tree] = true
	if !c.monitoring {
		c.monitoring = true
		go c.monitor()
	}
}

func (c *connection) neglect(tree int) {
	delete(c.attended, tree)
	if c.process != nil && len(c.attended) == 0 && !c.dismissing {
		// This lets monitor return, unless another tree follows at once.
		c.dismissing = true
		_ = c.process.Socket().SetReadDeadline(time.Now().Add(monitorStay))
	}
}

// tell sends one change. It returns nil if the socket has taken it.
func (c *connection) tell(m helper.Message) *catchUp {
	if c.process == nil {
		return c.startCatchUp()
	}
	c.backlog = helper.Append(c.backlog, m)
	if c.catchUp == nil {
		n := c.process.writeNow(c.backlog)
		if c.backlog = slices.Delete(c.backlog, 0, n); len(c.backlog) == 0 {
			return nil
		}
	}
	return c.startCatchUp()
}

func (c *connection) startCatchUp() *catchUp {
	if c.catchUp == nil {
		u := new(catchUp)
		u.finish = sync.OnceFunc(func() { c.runCatchUp(u) })
		c.catchUp = u
		go u.finish()
	}
	return c.catchUp
}

func (c *connection) runCatchUp(u *catchUp) {
	for started := false; ; {
		process, backlog, more := c.takeBacklog(u)
		switch {
		case !more:
			return
		case process == nil && started:
			u.err = fmt.Errorf("informing %s: %w", helper.Guard, ErrFailed)
		case process == nil:
			started, u.err = true, c.startGuard()
		default:
			process.Wake()
			if process.patiently(context.Background(), process.Socket().SetWriteDeadline, func() error {
				_, err := process.Socket().Write(backlog)
				return err
			}) != nil {
				c.discard(process)
			}
		}
	}
}

// takeBacklog ends the catch-up if it has failed, or there is no more to do.
func (c *connection) takeBacklog(u *catchUp) (process *Process, backlog []byte, more bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	backlog, c.backlog = c.backlog, nil
	more = u.err == nil && (len(backlog) > 0 || c.process == nil && len(c.trees) > 0)
	if !more {
		c.catchUp = nil
	}
	return c.process, backlog, more
}

func (c *connection) startGuard() error {
	process, err := Start(context.Background(), helper.Guard, syscall.ProcAttr{Files: GuardFiles(), Sys: &syscall.SysProcAttr{Setsid: true}})
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.process = process
	for cleaner := range c.cleaners {
		go cleaner.followGuard()
	}
	for _, g := range c.trees {
		if c.backlog = helper.Append(c.backlog, &g.watch); g.ending != nil {
			c.backlog = helper.Append(c.backlog, &g.ending.End)
		}
	}
	return nil
}

// discard ends a guard that is dead or has stopped reading.
func (c *connection) discard(process *Process) {
	c.mu.Lock()
	current := c.process == process
	if current {
		c.process, c.backlog = nil, nil
	}
	c.mu.Unlock()
	if current {
		process.Dismiss()
	}
}

// monitor hears the guard's answers, and replaces a guard that dies. It runs only
// while there are trees, so an idle host has no goroutine of ours.
func (c *connection) monitor() {
	for pause := time.Duration(0); ; {
		process, starting, needed := c.current()
		if !needed {
			return
		}
		began := time.Now()
		if process == nil && starting.wait(context.Background()) == nil {
			continue
		}
		if process != nil {
			if err := c.listen(process); errors.Is(err, os.ErrDeadlineExceeded) {
				continue
			}
			c.discard(process)
		}
		if time.Since(began) > maxRestartPause {
			pause = 0
		}
		time.Sleep(pause) // for guards that cannot start, or die at once
		pause = min(2*pause+time.Millisecond, maxRestartPause)
	}
}

// current returns the guard for monitor to watch, or the catch-up that starts one.
func (c *connection) current() (process *Process, starting *catchUp, needed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dismissing = false
	if c.monitoring = len(c.attended) > 0; !c.monitoring {
		return nil, nil, false
	}
	if c.process == nil {
		return nil, c.startCatchUp(), true
	}
	_ = c.process.Socket().SetReadDeadline(time.Time{})
	return c.process, nil, true
}

// listen reads each answer in one piece, so that a deadline cannot split it.
func (c *connection) listen(process *Process) error {
	frame := helper.Append(nil, &helper.Ended{})
	for {
		var ended helper.Ended
		if _, err := io.ReadFull(process.Socket(), frame); err != nil {
			return err
		}
		if err := helper.Receive(bytes.NewReader(frame), &ended); err != nil {
			return err
		}
		c.mu.Lock()
		if g := c.trees[ended.Tree]; g != nil {
			g.hear(ended)
		}
		c.mu.Unlock()
	}
}
