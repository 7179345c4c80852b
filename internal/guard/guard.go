//go:build unix

// Package guard keeps one helper process informed of the host's trees, so that
// it can end them when the host dies.
package guard

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/contract"
	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/internal/helperctl"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// A Ward is one tree's standing with the guard. A nil Ward is an unguarded tree,
// and its methods do nothing.
type Ward struct {
	ladder helper.Ladder
	watch  *helper.Watch // what the guard was last told, or nil
	closed bool
}

// Enlist makes sure that the guard is running. If cfg forbids helpers, or this
// host can have none and cfg does not require one, the Ward is nil.
func Enlist(cfg driver.Config, stop syscall.Signal) (*Ward, error) {
	if cfg.NoHelper {
		return nil, nil
	}
	host.mu.Lock()
	err := host.ensure()
	host.mu.Unlock()
	switch {
	case err == nil:
		return &Ward{ladder: helper.Ladder{Signal: stop, Grace: int64(cfg.Grace)}}, nil
	case contract.Shortage(err), errors.Is(err, helperexec.ErrFailed):
		return nil, err
	case cfg.Require.DiesWithHost:
		return nil, contract.Unavailable(err)
	case cfg.Logger != nil:
		cfg.Logger.Warn("the tree will not end with the host", "reason", err)
	}
	return nil, nil
}

// Set tells the guard where the tree is. When it returns nil, the guard will
// know even if the host dies at once.
func (w *Ward) Set(watch helper.Watch) error {
	if w == nil {
		return nil
	}
	host.mu.Lock()
	defer host.mu.Unlock()
	if w.closed {
		return nil
	}
	if w.watch == nil {
		watch.Slot = host.takeSlot(w)
	} else {
		watch.Slot = w.watch.Slot
	}
	watch.Ladder = w.ladder
	w.watch = &watch
	return host.tell(&watch)
}

// Close tells the guard to forget the tree.
func (w *Ward) Close() {
	if w == nil {
		return
	}
	host.mu.Lock()
	defer host.mu.Unlock()
	if !w.closed && w.watch != nil {
		host.freeSlot(w.watch.Slot)
		_ = host.tell(&helper.Watch{Slot: w.watch.Slot}) // a new guard never hears of the tree
	}
	w.closed = true
}

// host is this process's one connection to its guard.
var host = connection{wards: map[int]*Ward{}}

type connection struct {
	mu         sync.Mutex
	process    *helperexec.Process // nil if none is running
	wards      map[int]*Ward       // by slot
	freeSlots  []int
	monitoring bool
}

func (c *connection) takeSlot(w *Ward) int {
	slot := len(c.wards)
	if last := len(c.freeSlots) - 1; last >= 0 {
		slot, c.freeSlots = c.freeSlots[last], c.freeSlots[:last]
	}
	c.wards[slot] = w
	if !c.monitoring {
		c.monitoring = true
		go c.monitor()
	}
	return slot
}

func (c *connection) freeSlot(slot int) {
	delete(c.wards, slot)
	c.freeSlots = append(c.freeSlots, slot)
	if len(c.wards) == 0 && c.process != nil {
		// This lets monitor return, unless another tree follows at once.
		_ = c.process.Socket.SetReadDeadline(time.Now().Add(20 * time.Millisecond))
	}
}

// tell sends one change. If that fails, a new guard is told everything.
func (c *connection) tell(watch *helper.Watch) error {
	if c.process != nil && c.send(watch) == nil || len(c.wards) == 0 {
		return nil
	}
	return c.ensure()
}

// send discards a guard that is dead or has stopped reading.
func (c *connection) send(watch *helper.Watch) error {
	_ = c.process.Socket.SetWriteDeadline(time.Now().Add(helperexec.Patience))
	err := helper.Send(c.process.Socket, watch)
	if err != nil {
		c.discard()
	}
	return err
}

func (c *connection) discard() {
	c.process.End()
	c.process = nil
}

// ensure starts a guard if there is none, and tells it of every tree.
func (c *connection) ensure() (err error) {
	if c.process != nil {
		return nil
	}
	if err := helperexec.Check(); err != nil {
		return err
	}
	attr := syscall.ProcAttr{Files: helperexec.GuardFiles(), Sys: &syscall.SysProcAttr{Setsid: true}}
	if c.process, err = helperexec.Start(context.Background(), helper.Guard, attr); err != nil {
		return err
	}
	for _, w := range c.wards {
		if err := c.send(w.watch); err != nil {
			return fmt.Errorf("informing %s: %w", helper.Guard, err)
		}
	}
	return nil
}

// monitor replaces a guard that dies. It runs only while there are trees, so an
// idle host has no goroutine of ours.
func (c *connection) monitor() {
	for pause := time.Duration(0); ; {
		process, needed := c.current()
		if !needed {
			return
		}
		began := time.Now()
		if process != nil {
			// The guard says nothing more, so the read ends only with the guard.
			if _, err := process.Socket.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
				continue
			}
			c.mu.Lock()
			if c.process == process {
				c.discard()
			}
			c.mu.Unlock()
		}
		if time.Since(began) > time.Second {
			pause = 0
		}
		time.Sleep(pause) // for guards that cannot start, or die at once
		pause = min(2*pause+time.Millisecond, time.Second)
	}
}

// current returns the guard for monitor to watch, or nil if none can be started.
func (c *connection) current() (process *helperexec.Process, needed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.monitoring = len(c.wards) > 0; !c.monitoring || c.ensure() != nil {
		return nil, c.monitoring
	}
	_ = c.process.Socket.SetReadDeadline(time.Time{})
	return c.process, true
}
