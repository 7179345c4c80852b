package exec

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/backends/reaper"
	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/early/fate"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// How long a dead host's command may take to exit unasked.
const (
	defaultLinger     = time.Second      // in answer to the end of its input
	interruptedLinger = 10 * time.Second // in answer to Ctrl-C
)

func (c *Cmd) startTree(path string, attr *os.ProcAttr) (*tree, error) {
	if c.Options.HoldLeftovers {
		return nil, errors.New("exec: Options.HoldLeftovers needs a proctree.Cmd")
	}
	if err := checkStart(path, c.argv(), attr); err != nil {
		return nil, err
	}
	t := c.newTree(attr.Files)
	cmd := proctree.CommandContext(backend.ContextOf(t), path)
	cmd.Args, cmd.Env, cmd.Dir, cmd.SysProcAttr = c.argv(), attr.Env, attr.Dir, attr.Sys
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = attr.Files[0], attr.Files[1], attr.Files[2], attr.Files[3:]
	cmd.Options = c.Options
	cmd.Foreground, cmd.Linger = true, cmp.Or(cmd.Linger, defaultLinger)
	if len(cmd.Drivers) == 0 && !cmd.Require.Contained { // under a reaper, the command is not the host's child
		cmd.Drivers = slices.DeleteFunc(proctree.DefaultDrivers(), func(d proctree.Driver) bool { return d == reaper.Driver{} })
	}
	t.cmd = cmd
	if err := cmd.Start(); err != nil {
		if failure, ok := errors.AsType[*fs.PathError](err); ok && !errors.Is(err, driver.ErrUnavailable) {
			return nil, &fs.PathError{Op: "fork/exec", Path: path, Err: failure.Err}
		}
		return nil, err
	}

	if cmd.IdleTimeout > 0 { // the output reaches them through the tree's own pipes
		go func() {
			<-cmd.Done()
			closeAll(t.streams.childEnds)
		}()
	} else {
		closeAll(t.streams.childEnds)
	}
	return t, nil
}

func (c *Cmd) newTree(files []*os.File) *tree {
	o := &c.Options
	t := &tree{
		streams: c.streams, files: files, waitDelay: c.WaitDelay, traced: traced(c.SysProcAttr), sharesJob: sharesJob(c.SysProcAttr),
		settles: o.Settle != 0 || o.FailOnLeftovers || o.IdleTimeout != 0 || o.Limits != proctree.Limits{} || len(o.Cleanup) > 0,
		ctx:     context.Background(), callOff: func() bool { return true }, exited: make(chan struct{}),
	}
	t.ended, t.markEnded = context.WithCancel(context.Background())
	if c.cancellable() {
		t.ctx = c.ctx
	}
	t.fate = fate.Fate{Outlives: !t.settles && c.detached(files), SurvivesExec: len(o.Cleanup) == 0}
	if t.sharesJob && o.Linger == 0 {
		t.fate.Interrupted, t.fate.OnTerminal = interruptedLinger, hasTerminal()
	}
	return t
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

// Start implements backend.DropIn.
func (t *tree) Start(ctx context.Context, b driver.Backend, spec *driver.Spec) (int, error) {
	parent, isParent := b.(backend.Parent)
	if isParent {
		parent.LeaveRoot()
	}
	t.backend, t.ownChild = b, isParent
	t.changeFate(func(*fate.Fate) {})
	pid, err := b.Start(ctx, spec)
	if err != nil {
		return 0, err
	}
	if t.root, err = os.FindProcess(pid); err != nil { // as Windows may refuse another user's
		t.root, t.ownChild = &os.Process{Pid: pid}, false
	}
	if _, releases := b.(driver.Releaser); !releases {
		t.settles = true
	}
	t.noteOutputs(spec.Files)
	return pid, nil
}

// Supervise implements backend.DropIn.
func (t *tree) Supervise(supervise func()) { t.supervise = supervise }

// superviseForWait is for a caller that calls Wait next. If that will have nothing to do
// meanwhile, it takes no goroutine, which saves a twentieth of a short command's time.
func (t *tree) superviseForWait() {
	switch {
	case t == nil:
	case t.traced, !t.streams.copyNothing():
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
	if slices.ContainsFunc(argv, hasNUL) {
		return &fs.PathError{Op: "fork/exec", Path: path, Err: syscall.EINVAL}
	}
	return nil
}

func hasNUL(s string) bool { return strings.Contains(s, "\x00") }
