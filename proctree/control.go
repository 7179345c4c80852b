package proctree

import (
	"context"
	"os"

	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// Stop asks every member to exit, gives the tree up to Grace, and kills what
// remains. The end of ctx cuts the grace short.
//
// Stop returns nil once no member is alive, whatever the root's status, and
// otherwise names the survivors, at most ten seconds after the grace. Done is
// closed by then, unless Stdout or Stderr is slow. From then on, a writer that
// blocks for three seconds on one write is abandoned, and Wait reports it. A
// writer that has been slow is given at most 4 KiB at a time.
func (c *Cmd) Stop(ctx context.Context) error { return c.tree().Stop(ctx) }

// Kill is [Cmd.Stop] with no request and no grace. It also cuts short the grace
// of a stop in progress.
func (c *Cmd) Kill() error { return c.tree().Stop(wait.Ended) }

// Release lets the tree go: its members outlive the Cmd and the host. The pipes
// close, as under KeepLeftovers, and a root that still runs gives Wait an error.
// A tree that is already being stopped is stopped whole.
func (c *Cmd) Release() error { return c.tree().Release() }

// BeginGrace tells the Cmd that its members have been asked to exit by other
// means, such as Ctrl-C or [Cmd.Signal]. It sends no request and does not wait.
// Whatever is alive when Grace has passed is killed, unless callOff is called
// first. Meanwhile leftovers are asked to exit as usual, and none is kept.
func (c *Cmd) BeginGrace() (callOff func()) { return c.tree().BeginGrace() }

// InGrace reports whether the tree has been asked to exit, for whatever reason,
// or is over. A supervisor takes an interrupt then as the call for [Cmd.Kill].
func (c *Cmd) InGrace() bool { return c.tree().InGrace() }

// Signal sends sig to every member. It returns [os.ErrProcessDone] once the tree
// is over, and an error that matches [errors.ErrUnsupported] if the backend
// cannot send sig.
func (c *Cmd) Signal(sig os.Signal) error { return c.tree().Signal(sig) }

// SignalRoot sends sig to the root alone, and never to a later owner of its id.
// It returns [os.ErrProcessDone] once the root has exited.
func (c *Cmd) SignalRoot(sig os.Signal) error { return c.tree().SignalRoot(sig) }

// Suspend pauses every member. It returns once none can run, or when ctx ends.
// A suspended tree can still be stopped. Clocks, Settle's included, run on.
func (c *Cmd) Suspend(ctx context.Context) error {
	s, err := engine.As[driver.Suspender](c.tree(), "suspend a tree")
	if err != nil {
		return err
	}
	return s.Suspend(ctx)
}

// Resume lets a suspended tree run again.
func (c *Cmd) Resume() error {
	s, err := engine.As[driver.Suspender](c.tree(), "suspend a tree")
	if err != nil {
		return err
	}
	return s.Resume()
}

// Members lists the living members, oldest first. A tree that is over has none.
func (c *Cmd) Members() ([]Process, error) {
	members, err := c.tree().Members()
	return processes(members), err
}

// Usage returns what the tree has consumed so far, and once it is over, in all.
//
// CPU time is complete on cgroupv2 and jobobject, and on reaper once the tree is
// over, but for the children of a member that ignores SIGCHLD. Peak memory is
// complete on jobobject, and on cgroupv2 with the memory controller and Linux 5.19.
// A partial peak on Unix is that of the largest member.
func (c *Cmd) Usage() (Usage, error) { return c.tree().Usage() }

// StopMember stops one member and its descendants, as [Attached.Stop] does with
// the Cmd's Grace and StopSignal, and leaves the rest of the tree alone. If pid is
// not a living member, nothing is signalled, and the error matches
// [os.ErrProcessDone].
func (c *Cmd) StopMember(ctx context.Context, pid int) error {
	return c.tree().StopMember(ctx, pid)
}
