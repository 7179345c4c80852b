package exec

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/proctree/driver"
)

const defaultLinger = time.Second

var errReleased = errors.New("os: process already released")

// A tree gives a proctree.Cmd the manners of an os.Process.
type tree struct {
	cmd     *proctree.Cmd
	streams *streams
	watcher *time.Timer

	waiting   atomic.Bool // Wait has been called
	released  atomic.Bool
	cutOutput atomic.Bool // a leftover that held the output was stopped or let go
}

func (c *Cmd) startTree(path string, attr *os.ProcAttr) (*tree, error) {
	if c.Options.HoldLeftovers {
		return nil, errors.New("exec: Options.HoldLeftovers needs a proctree.Cmd")
	}
	if err := checkStart(path, c.argv(), attr); err != nil {
		return nil, err
	}
	cmd := proctree.CommandContext(backend.DropIn, path)
	cmd.Args, cmd.Env, cmd.Dir, cmd.SysProcAttr = c.argv(), attr.Env, attr.Dir, attr.Sys
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = attr.Files[0], attr.Files[1], attr.Files[2], attr.Files[3:]
	cmd.Options = c.Options
	cmd.Foreground, cmd.Linger = true, cmp.Or(cmd.Linger, defaultLinger)
	cmd.Settle = math.MaxInt64 // endLeftovers says when
	if err := cmd.Start(); err != nil {
		if failure, ok := errors.AsType[*fs.PathError](err); ok && !errors.Is(err, driver.ErrUnavailable) {
			return nil, &fs.PathError{Op: "fork/exec", Path: path, Err: failure.Err}
		}
		return nil, err
	}

	childEnds := c.streams.childEnds
	if cmd.IdleTimeout > 0 { // the output reaches them through the tree's own pipes
		go func() {
			<-cmd.Done()
			closeAll(childEnds)
		}()
	} else {
		closeAll(childEnds)
	}
	return &tree{cmd: cmd, streams: &c.streams}, nil
}

// checkStart gives os.StartProcess's errors for what proctree words otherwise.
func checkStart(path string, argv []string, attr *os.ProcAttr) error {
	if attr.Sys == nil && attr.Dir != "" {
		if _, err := os.Stat(attr.Dir); err != nil {
			return &fs.PathError{Op: "chdir", Path: attr.Dir, Err: errors.Unwrap(err)}
		}
	}
	if slices.ContainsFunc(argv, hasNUL) {
		return &fs.PathError{Op: "fork/exec", Path: path, Err: syscall.EINVAL}
	}
	return nil
}

func hasNUL(s string) bool { return strings.Contains(s, "\x00") }

// watchLeftovers puts off endLeftovers a little, as most commands are over by then.
func (t *tree) watchLeftovers(settle, waitDelay time.Duration) {
	t.watcher = time.AfterFunc(min(10*time.Millisecond, settle, cmp.Or(waitDelay, settle)), func() { t.endLeftovers(settle, waitDelay) })
}

// endLeftovers waits for the root's exit, and ends those who outlast it by settle,
// or by waitDelay if that is set and they hold the output.
func (t *tree) endLeftovers(settle, waitDelay time.Duration) {
	_, _ = t.cmd.WaitRoot(context.Background()) // Wait reports a failure
	began := time.Now()
	for pause := time.Millisecond; !wait.AtMost(pause, t.cmd.Done()); pause = min(2*pause, 50*time.Millisecond) {
		waited := time.Since(began)
		if waited < min(settle, cmp.Or(waitDelay, settle)) {
			continue
		}
		held := t.outputHeld(!t.cmd.KeepLeftovers)
		if limit := cmp.Or(waitDelay, settle); held && waited < limit || !held && waited < settle {
			continue
		}
		if held {
			t.cutOutput.Store(true)
		}
		if !t.cmd.KeepLeftovers || t.cmd.Release() != nil {
			_ = t.cmd.Stop(context.Background()) // Wait reports survivors
		}
		return
	}
}

// outputHeld reports whether a member may still hold a pipe that is being copied,
// or with filesToo, a file of the caller's.
func (t *tree) outputHeld(filesToo bool) bool {
	members, _ := t.cmd.Members() // the stop reports a failure
	return len(members) > 0 && (t.streams.copying() || filesToo && mayHoldAny(members, t.streams.files))
}

func (t *tree) rootExited() bool {
	now, cancel := context.WithCancel(context.Background())
	cancel()
	_, err := t.cmd.WaitRoot(now)
	return !errors.Is(err, context.Canceled)
}

func mayHoldAny(members []proctree.Process, files []openFile) bool {
	for _, file := range files {
		if slices.ContainsFunc(members, func(m proctree.Process) bool { return file.mayBeHeldBy(m.Pid) }) {
			return true
		}
	}
	return false
}

// trouble returns what went wrong with a tree that is over, but for the root's
// exit status.
func (t *tree) trouble() error {
	err := t.cmd.Wait()
	if exit, only := err.(*proctree.ExitError); only { //nolint:errorlint // a wrapped one comes with another failure
		return exit.Unwrap()
	}
	return err
}

func (t *tree) Kill() error {
	switch {
	case t.released.Load():
		return errReleased
	case t.waiting.Load() && wait.Closed(t.cmd.Done()):
		return os.ErrProcessDone
	case t.rootExited() && t.outputHeld(true): // the root's status will not show the kill
		t.cutOutput.Store(true)
	}
	return t.cmd.Kill()
}

func (t *tree) Signal(sig os.Signal) error {
	if sig == os.Kill || t.released.Load() {
		return t.Kill()
	}
	err := t.cmd.SignalRoot(sig)
	if errors.Is(err, os.ErrProcessDone) && !t.waiting.Load() {
		return nil // a process that nobody has waited for still takes signals
	}
	return err
}

func (t *tree) Wait() (*os.ProcessState, error) {
	if t.released.Load() {
		return nil, syscall.EINVAL
	}
	again := t.waiting.Swap(true)
	err := t.cmd.Wait()
	t.watcher.Stop()
	state := t.cmd.Result().ProcessState
	switch {
	case again:
		return nil, os.NewSyscallError("wait", errNoChild)
	case state == nil:
		return nil, err
	}
	return state, nil
}

func (t *tree) Release() error {
	t.released.Store(true)
	return t.cmd.Release()
}

func (t *tree) WithHandle(f func(handle uintptr)) error {
	if t.released.Load() {
		return errReleased
	}
	root, err := os.FindProcess(t.cmd.Pid())
	if err == nil {
		defer root.Release() //nolint:errcheck // nothing is lost
	}
	// The id was the root's when it was opened if the root is alive afterwards.
	if t.rootExited() {
		return os.ErrProcessDone
	}
	if err != nil {
		return err
	}
	return root.WithHandle(f)
}
