package exec

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"github.com/goproctree/go-proctree/backends/reaper"
	"github.com/goproctree/go-proctree/internal/early/marker"
	"github.com/goproctree/go-proctree/internal/early/stop"
	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/internal/engine/lookup"
	"github.com/goproctree/go-proctree/internal/environ"
	"github.com/goproctree/go-proctree/internal/terminal"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/proctree/driver"
)

func (c *Cmd) startTree(path string, attr *os.ProcAttr) (*tree, error) {
	if c.Options.HoldLeftovers {
		return nil, errors.New("exec: Options.HoldLeftovers needs a proctree.Cmd")
	}
	if err := checkStart(path, c.argv(), attr); err != nil {
		return nil, err
	}
	t := c.newTree()
	plan := engine.Plan{
		Options: engine.Options(t.cmd.Options), Fate: c.fate(t, attr.Files),
		LeaveRoot: true, LeaveTerminal: true, LeaveStreams: true,
		OutputDelay: c.WaitDelay, HoldsOutput: t.leftoverHoldsOutput,
	}
	spec := &driver.Spec{
		Path: path, Args: c.argv(), Env: environ.Mark(attr.Env, os.Getenv(marker.Variable)),
		Dir: attr.Dir, Files: attr.Files, SysProcAttr: attr.Sys,
	}
	t.cmd.Path, t.cmd.Args, t.cmd.Env, t.cmd.Dir = path, spec.Args, attr.Env, attr.Dir
	t.noteOutputs(attr.Files)
	if err := t.run.Start(context.Background(), plan, func() (*driver.Spec, error) { return spec, nil }); err != nil {
		if failure, ok := errors.AsType[*fs.PathError](err); ok && !errors.Is(err, driver.ErrUnavailable) {
			return nil, &fs.PathError{Op: "fork/exec", Path: path, Err: failure.Err}
		}
		return nil, err
	}

	if plan.Fate.Outlives {
		t.run.Disown()
	}
	var err error
	t.root, err = os.FindProcess(t.run.Pid())
	if t.ownChild = t.run.LeftRoot() && err == nil; err != nil { // as Windows may refuse another user's
		t.root = &os.Process{Pid: t.run.Pid()}
	}
	if _, err := engine.As[driver.Releaser](t.run, "release a tree"); err != nil && !t.settles {
		t.settles = true
		t.noteOutputs(attr.Files)
	}
	return t, nil
}

func (c *Cmd) newTree() *tree {
	inner := &proctree.Cmd{Options: c.Options}
	engine.Share(inner, engine.Of(c))
	o := &inner.Options
	o.Foreground, o.Linger = true, cmp.Or(o.Linger, stop.Linger)
	if len(o.Drivers) == 0 && !o.Require.Contained { // under a reaper, the command is not the host's child
		o.Drivers = slices.DeleteFunc(proctree.DefaultDrivers(), func(d proctree.Driver) bool { return d == reaper.Driver{} })
	}
	t := &tree{
		cmd: inner, run: engine.Of(c), streams: c.pipes(),
		waitDelay: c.WaitDelay, traced: traced(c.SysProcAttr), sharesJob: sharesJob(c.SysProcAttr) && c.pipes().Terminal == nil,
		settles: o.Settle != 0 || o.FailOnLeftovers || o.IdleTimeout != 0 || o.Limits != proctree.Limits{} || len(o.Cleanup) > 0,
		ctx:     context.Background(), callOff: func() bool { return true }, exited: make(chan struct{}),
	}
	t.ended, t.markEnded = context.WithCancel(context.Background())
	if c.cancellable() {
		t.ctx = c.ctx
	}
	return t
}

// fate returns what the host's death does to the command while it runs.
func (c *Cmd) fate(t *tree, files []*os.File) stop.Fate {
	f := stop.Fate{Outlives: !t.settles && c.detached(files), SurvivesExec: len(c.Options.Cleanup) == 0}
	if t.sharesJob && c.Options.Linger == 0 {
		f.Interrupted, f.OnTerminal = stop.Interrupted, terminal.Present()
	}
	return f
}

// detached reports whether the caller evidently means the command to outlive the host.
func (c *Cmd) detached(files []*os.File) bool {
	if !leavesSession(c.SysProcAttr) || c.ctx != nil && c.ctx.Done() != nil || c.Options.Require.DiesWithHost {
		return false
	}
	return !slices.ContainsFunc(files, func(f *os.File) bool {
		inherited := f == os.Stdin || f == os.Stdout || f == os.Stderr // such a pipe leads elsewhere
		return f != nil && (isTerminal(f) || !inherited && isPipe(f))
	})
}

// superviseForWait is for a caller that calls Wait next. If that will have nothing to do
// meanwhile, it takes no goroutine, which saves a twentieth of a short command's time.
func (t *tree) superviseForWait() {
	switch {
	case t == nil:
	case t.traced, t.streams.Copying():
		go t.supervise()
	default:
		t.waiting.Store(true)
		t.supervise()
	}
}

// checkStart gives os.StartProcess's errors for what proctree words otherwise.
func checkStart(path string, argv []string, attr *os.ProcAttr) error {
	if attr.Sys == nil && attr.Dir != "" {
		if _, err := os.Stat(attr.Dir); err != nil {
			return &fs.PathError{Op: "chdir", Path: attr.Dir, Err: errors.Unwrap(err)}
		}
	}
	if slices.ContainsFunc(argv, lookup.HasNUL) {
		return &fs.PathError{Op: "fork/exec", Path: path, Err: syscall.EINVAL}
	}
	return nil
}
