package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"github.com/goproctree/go-proctree/backends/jobobject"
	"github.com/goproctree/go-proctree/backends/pgroup"
	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/early/marker"
	"github.com/goproctree/go-proctree/internal/early/stop"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/engine/program"
	"github.com/goproctree/go-proctree/internal/environ"
	"github.com/goproctree/go-proctree/internal/private"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// Track returns the tree that cmd will have, whoever starts it.
func Track(cmd *exec.Cmd, opts Options) (*Attached, error) {
	if err := Join(opts.validate(), opts.validateForTrack()); err != nil {
		return nil, err
	}
	if cmd == nil {
		return nil, errors.New("proctree: there is no command to track")
	}
	ctx, ctxErr := private.Field[context.Context](cmd, "ctx")
	files, filesErr := private.Field[[]io.Closer](cmd, "childIOFiles")
	if err := errors.Join(ctxErr, filesErr); err != nil {
		return nil, fmt.Errorf("proctree: cannot track the command: %w", err)
	}
	if cmd.Process != nil {
		return nil, errors.New("proctree: the command has already started; use Attach")
	}
	if _, tracked := (*ctx).(*startHook); tracked {
		return nil, errors.New("proctree: the command is already tracked")
	}

	a := new(Attached)
	a.init(&opts)
	b, err := a.openForTrack() // only to learn what it will guarantee
	if err != nil {
		return nil, err
	}
	a.guarantees = b.Guarantees()
	_ = b.Close() // it has no tree
	h := &startHook{Context: cmp.Or(*ctx, context.Background()), cmd: cmd, tree: a}
	*ctx, *files = h, append(*files, h)
	return a, nil
}

func (o *Options) validateForTrack() error {
	if o.needsOwnStart() {
		return fmt.Errorf("proctree: Track takes only Grace, StopSignal, DumpSignal, RootFirst, Linger, Keep, KeepNothing, Require, NoHelper and Logger: %w", errors.ErrUnsupported)
	}
	return nil
}

// openForTrack returns a backend that leaves the root where its own starter puts it.
func (a *Attached) openForTrack() (backend.Adopter, error) {
	cfg, fate := a.opts.config(&a.log), stop.Fate{SurvivesExec: true}
	if cfg.Foreground = true; a.opts.Linger == 0 {
		cfg.Linger, fate = stop.Linger, program.Fate()
	}
	var d driver.Driver = pgroup.Driver{}
	if system == "windows" {
		d = jobobject.Driver{}
	}
	b, has, err := d.Open(cfg)
	if err == nil {
		if err = a.opts.suits(b, has); err != nil {
			err = Join(err, b.Close())
		}
	}
	if err != nil {
		return nil, fmt.Errorf("proctree: cannot track the command: %w", err)
	}
	adopter := b.(backend.Adopter)
	adopter.LeaveRoot()
	adopter.SetFate(fate)
	return adopter, nil
}

// A startHook runs on either side of the fork in os/exec's Start, which has no hook of its own.
// But it asks the command's context for Done just before, and closes the child's files just after,
// whatever came of it. So the tree goes by the command as its starter has left it, and costs
// nothing until then.
type startHook struct {
	context.Context // the command's own

	cmd  *exec.Cmd
	tree *Attached

	before   sync.Once
	refusal  error // fails the start
	starting bool  // the tree's lock is then held
	backend  backend.Adopter

	// The command's own, which it gets back.
	env  []string
	attr *syscall.SysProcAttr
}

func (h *startHook) Done() <-chan struct{} {
	if h.before.Do(h.prepare); h.refusal != nil {
		return wait.Ended.Done()
	}
	return h.Context.Done()
}

func (h *startHook) Err() error {
	if h.refusal != nil {
		return h.refusal
	}
	return h.Context.Err()
}

func (h *startHook) prepare() {
	a, cmd := h.tree, h.cmd
	a.mu.Lock()
	if a.closed || h.Context.Err() != nil {
		a.mu.Unlock()
		return
	}
	env := cmd.Env // as it is, for Start to refuse what it would
	if env == nil {
		env = cmd.Environ()
	}
	env = a.branch.Begin(environ.Mark(env, os.Getenv(marker.Variable)))
	h.starting, h.env, h.attr = true, cmd.Env, cmd.SysProcAttr
	if h.backend, h.refusal = a.openForTrack(); h.refusal != nil {
		return
	}
	spec, err := h.backend.Prepare(h.Context, &driver.Spec{Env: env, SysProcAttr: cmd.SysProcAttr})
	if err != nil {
		h.refusal = fmt.Errorf("proctree: cannot track the command: %w", err)
		return
	}
	cmd.Env, cmd.SysProcAttr = spec.Env, spec.SysProcAttr
}

// Close takes up the root, if there is one.
func (h *startHook) Close() error {
	a, cmd, b := h.tree, h.cmd, h.backend
	if !h.starting {
		return nil
	}
	defer a.mu.Unlock()
	a.branch.Started()
	h.starting, cmd.Env, cmd.SysProcAttr = false, h.env, h.attr
	switch {
	case b == nil:
		return nil
	case cmd.Process == nil:
		return b.Close()
	}
	if err := b.Adopt(cmd.Process.Pid); err != nil {
		a.failure, a.guarantees = fmt.Errorf("proctree: the command could not be tracked, and was killed: %w", err), driver.Guarantees{}
		_ = cmd.Process.Kill()
		return b.Close()
	}
	tree := newTrackedTree(b)
	a.hold(tree, cmd.Process.Pid, b.Guarantees())
	go tree.closeOnceEmpty()
	return nil
}
