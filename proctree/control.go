package proctree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// outputPatience is how long Stop and Kill wait for the output once the tree is
// empty. The writer may be slow, or may be their very caller.
const outputPatience = time.Second

// Stop asks every member to exit, gives the tree up to Grace, and kills what
// remains. The end of ctx cuts the grace short.
//
// Stop returns nil once no member is alive, whatever the root's status, and
// otherwise names the survivors, at most ten seconds after the grace. Done is
// closed by then, unless Stdout or Stderr is slow. From then on, a writer that
// blocks for three seconds on one write is abandoned, and Wait reports it. A
// writer that has been slow is given at most 4 KiB at a time.
func (c *Cmd) Stop(ctx context.Context) error {
	t, err := c.started()
	if err != nil {
		return err
	}
	if ctx.Err() != nil {
		t.force()
	}
	defer context.AfterFunc(ctx, t.force)()
	return t.end(errStop)
}

// Kill is [Cmd.Stop] with no request and no grace. It also cuts short the grace
// of a stop in progress.
func (c *Cmd) Kill() error {
	t, err := c.started()
	if err != nil {
		return err
	}
	t.force()
	return t.end(errStop)
}

// Release lets the tree go: its members outlive the Cmd and the host. The pipes
// close, as under KeepLeftovers, and a root that still runs gives Wait an error.
// A tree that is already being stopped is stopped whole.
func (c *Cmd) Release() error {
	_, err := capability[driver.Releaser](c, "release a tree")
	if errors.Is(err, os.ErrProcessDone) {
		return nil
	}
	if err != nil {
		return err
	}
	return c.launched().end(errRelease)
}

// end interrupts the tree, and waits for it to be over.
func (t *tree) end(cause error) error {
	t.interrupt(cause)
	<-t.over.Done()
	wait.AtMost(outputPatience, t.done)
	return t.stopErr
}

// BeginGrace tells the Cmd that its members have been asked to exit by other
// means, such as Ctrl-C or [Cmd.Signal]. It sends no request and does not wait.
// Whatever is alive when Grace has passed is killed, unless callOff is called
// first. Meanwhile leftovers are asked to exit as usual, and none is kept.
func (c *Cmd) BeginGrace() (callOff func()) {
	t, err := c.started()
	if err != nil {
		return func() {}
	}
	t.beginGrace()
	timer := time.AfterFunc(t.opts.grace(), func() {
		t.force()
		t.interrupt(errStop)
	})
	context.AfterFunc(t.over, func() { timer.Stop() })
	return func() {
		if timer.Stop() {
			t.graces.Add(-1)
		}
	}
}

// InGrace reports whether the tree has been asked to exit, for whatever reason,
// or is over. A supervisor takes an interrupt then as the call for [Cmd.Kill].
func (c *Cmd) InGrace() bool {
	t, err := c.started()
	return err == nil && t.inGrace()
}

// Signal sends sig to every member. It returns [os.ErrProcessDone] once the tree
// is over, and an error that matches [errors.ErrUnsupported] if the backend
// cannot send sig.
func (c *Cmd) Signal(sig os.Signal) error {
	s, err := capability[driver.Signaler](c, "send signals")
	if err != nil {
		return err
	}
	return s.Signal(sig)
}

// SignalRoot sends sig to the root alone, and never to a later owner of its id.
// It returns [os.ErrProcessDone] once the root has exited.
func (c *Cmd) SignalRoot(sig os.Signal) error {
	s, err := capability[driver.Signaler](c, "send signals")
	if err != nil {
		return err
	}
	return s.SignalRoot(sig)
}

// Suspend pauses every member. It returns once none can run, or when ctx ends.
// A suspended tree can still be stopped. Clocks, Settle's included, run on.
func (c *Cmd) Suspend(ctx context.Context) error {
	s, err := capability[driver.Suspender](c, "suspend a tree")
	if err != nil {
		return err
	}
	return s.Suspend(ctx)
}

// Resume lets a suspended tree run again.
func (c *Cmd) Resume() error {
	s, err := capability[driver.Suspender](c, "suspend a tree")
	if err != nil {
		return err
	}
	return s.Resume()
}

// Members lists the living members, oldest first. A tree that is over has none.
func (c *Cmd) Members() ([]Process, error) {
	lister, err := capability[driver.Lister](c, "list members")
	if errors.Is(err, os.ErrProcessDone) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	pids, err := lister.Members()
	return describeAll(pids), err
}

// Usage returns what the tree has consumed so far, and once it is over, in all.
//
// CPU time is complete on cgroupv2 and jobobject, and on reaper once the tree is
// over, but for the children of a member that ignores SIGCHLD. Peak memory is
// complete on jobobject, and on cgroupv2 with the memory controller and Linux 5.19.
// A partial peak on Unix is that of the largest member.
func (c *Cmd) Usage() (Usage, error) {
	t, err := c.started()
	if err != nil {
		return Usage{}, err
	}
	t.meter.RLock()
	defer t.meter.RUnlock()
	if t.over.Err() != nil {
		return t.result.Usage, nil
	}
	if meter, ok := t.backend.(driver.Meter); ok {
		return meter.Usage()
	}
	return Usage{}, nil
}

// capability returns the backend of a running tree as the optional interface T.
func capability[T any](c *Cmd, action string) (T, error) {
	var none T
	t, err := c.started()
	if err != nil {
		return none, err
	}
	if t.over.Err() != nil {
		return none, os.ErrProcessDone
	}
	able, ok := t.backend.(T)
	if !ok {
		return none, fmt.Errorf("proctree: backend %s cannot %s: %w", t.result.Backend, action, errors.ErrUnsupported)
	}
	return able, nil
}
