package exec

import (
	"errors"
	"os"
	"reflect"
	"runtime"

	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// A Process is [os.Process] for a command and its descendants.
type Process struct {
	Pid int // the command's own

	control control
}

// control is a *tree, or an *os.Process where there is no backend.
type control interface {
	Kill() error
	Signal(os.Signal) error
	Wait() (*os.ProcessState, error)
	Release() error
	WithHandle(func(handle uintptr)) error
}

// Kill kills the command and all its descendants, and returns once they are gone.
// It can do so until Wait has returned, even if the command has exited.
func (p *Process) Kill() error { return p.target().Kill() }

// Signal sends sig to the command alone, but [os.Kill] is [Process.Kill].
func (p *Process) Signal(sig os.Signal) error { return p.target().Signal(sig) }

// Wait returns how the command ended, and lets go of what it has left behind. Most
// callers want [Cmd.Wait], which also waits for the output.
func (p *Process) Wait() (*os.ProcessState, error) { return p.target().Wait() }

// WithHandle is [os.Process.WithHandle], for the command alone.
func (p *Process) WithHandle(f func(handle uintptr)) error { return p.target().WithHandle(f) }

// Release lets the tree go: it outlives the calling program, and p is of no more
// use.
func (p *Process) Release() error {
	if runtime.GOOS != "windows" { // as in package os
		p.Pid = -1
	}
	return p.target().Release()
}

// target makes a Process that the caller built, as a test's fake does, behave as
// such an os.Process would.
func (p *Process) target() control {
	if p.control == nil {
		return &os.Process{Pid: p.Pid}
	}
	return p.control
}

// tree returns nil for a Process that is none, or has no backend.
func (p *Process) tree() *tree {
	if p == nil {
		return nil
	}
	t, _ := p.control.(*tree)
	return t
}

// root returns the command alone, as os/exec would have it.
func (p *Process) root() *os.Process {
	switch t := p.tree(); {
	case t == nil:
		return p.control.(*os.Process)
	case t.ownChild:
		return t.root
	}
	root, _ := os.FindProcess(p.Pid) // the tree's own is released, which changes its Pid
	return root
}

// startProcess starts a tree. If no backend works here, and neither Options nor packages pty
// and ready insist on one, it starts a plain process, as os/exec would.
func (c *Cmd) startProcess(path string, attr *os.ProcAttr) (*Process, error) {
	t, err := c.startTree(path, attr)
	if err == nil {
		return &Process{Pid: t.cmd.Pid(), control: t}, nil
	}
	if !errors.Is(err, driver.ErrUnavailable) || insists(c.Options) || c.pipes().Terminal != nil || len(c.pipes().Taps) > 0 {
		return nil, err
	}
	plain, err := os.StartProcess(path, c.argv(), attr)
	if err != nil {
		return nil, err
	}
	return &Process{Pid: plain.Pid, control: plain}, nil
}

// insists reports whether o asks for anything that a plain process would lack.
func insists(o proctree.Options) bool {
	o.Settle, o.Grace, o.Linger, o.StopSignal, o.Logger = 0, 0, 0, nil, nil
	o.RootFirst, o.KeepLeftovers, o.Foreground, o.NoHelper = false, false, false, false
	return !reflect.ValueOf(o).IsZero()
}
