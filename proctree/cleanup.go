package proctree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/early/cleanup"
	"github.com/goproctree/go-proctree/internal/printable"
	"github.com/goproctree/go-proctree/internal/printable/redact"
	"github.com/goproctree/go-proctree/internal/stream"
	"github.com/goproctree/go-proctree/proctree/driver"
)

const defaultCleanupTimeout = 30 * time.Second

// A Cleanup is a command that ends what a tree has set going outside itself, as
// "docker compose down" does. It runs once, when no member is left, with the
// root's environment, directory and user, and with no input. Wait and Stop wait
// for it, and if it fails their error has the end of its standard error.
//
// On Unix a helper process runs it, even if the host was killed. On Windows, and
// under NoHelper, the host runs it, and so must live to do that.
//
// It does not run if Start fails, or if members are let go by Release or
// KeepLeftovers.
type Cleanup struct {
	// Args is the program and its arguments. No shell reads them. Start looks
	// the program up as it does the root's.
	Args []string

	// Timeout is how long it may run before it is killed. Zero is 30 seconds.
	Timeout time.Duration
}

// A cleaner is a helper process that holds a tree's clean-up.
type cleaner interface {
	Follow(rootPid int)
	Run(context.Context, cleanup.Ending) (outcome cleanup.Outcome, began bool)
	Dismiss()
}

// A pendingCleanup is a tree's clean-up, until it runs.
type pendingCleanup struct {
	commands []cleanup.Command
	env      []string
	dir      string
	attr     *syscall.SysProcAttr
	cleaner  cleaner // nil if the host has to run it
}

// chooseWithCleanup starts the tree, once its clean-up is in safe hands.
func (t *tree) chooseWithCleanup(spec *driver.Spec) error {
	if len(t.opts.Cleanup) == 0 {
		return t.choose(spec)
	}
	pending, err := newPendingCleanup(t.opts.Cleanup, spec)
	if err != nil {
		return err
	}
	if pending.cleaner, err = t.startCleaner(pending); err != nil {
		return fmt.Errorf("proctree: preparing the clean-up: %w", err)
	}
	t.cleanup = pending
	err = t.choose(spec)
	switch {
	case pending.cleaner == nil:
	case err != nil:
		pending.cleaner.Dismiss()
	default:
		pending.cleaner.Follow(t.pid)
	}
	return err
}

func newPendingCleanup(cleanups []Cleanup, spec *driver.Spec) (*pendingCleanup, error) {
	dir, _ := filepath.Abs(spec.Dir) // if the host's directory has no name, "" still means it
	p := &pendingCleanup{env: slices.Clone(spec.Env), dir: dir, attr: cleanupAttr(spec.SysProcAttr)}
	for i, c := range cleanups {
		command, err := p.resolve(c)
		if err != nil {
			return nil, fmt.Errorf("proctree: Cleanup[%d]: %w", i, err)
		}
		p.commands = append(p.commands, command)
	}
	return p, nil
}

func (p *pendingCleanup) resolve(c Cleanup) (command cleanup.Command, err error) {
	switch {
	case len(c.Args) == 0:
		return command, errors.New("there is no command")
	case slices.ContainsFunc(c.Args, hasNUL):
		return command, errors.New("an argument contains a NUL byte")
	case c.Timeout < 0:
		return command, fmt.Errorf("the Timeout is negative: %v", c.Timeout)
	}
	command = cleanup.Command{Args: slices.Clone(c.Args), Timeout: cmp.Or(c.Timeout, defaultCleanupTimeout)}
	if !cleanup.IsBuiltIn(c.Args) {
		command.Args[0], err = (&Cmd{Path: c.Args[0], Dir: p.dir}).lookPath(p.env)
	}
	return command, err
}

// cleanUp runs the clean-up of a tree that is empty, and records what came of it.
func (t *tree) cleanUp() {
	p := t.cleanup
	if p == nil {
		return
	}
	if t.result.EndedBy == StepRelease {
		if p.cleaner != nil {
			p.cleaner.Dismiss()
		}
		return
	}
	t.log.Debug("cleaning up", "pid", t.pid)
	outcome := p.run(cleanup.Patience(), t.ending())
	t.result.Containers = outcome.Containers
	if len(outcome.Containers) > 0 && !t.result.Stopped {
		t.log.Warn("containers outlasted the root", "pid", t.pid, "containers", outcome.Containers)
	}
	if len(outcome.Failures) > 0 {
		t.stopErr = join(t.stopErr, p.failure(outcome.Failures))
	}
}

// failure quotes what the commands said, without the secrets that they were given.
func (p *pendingCleanup) failure(failures []string) error {
	secrets := new(redact.Redactor)
	for _, c := range p.commands {
		secrets.AddSecrets(c.Args, p.env)
	}
	return errors.New("proctree: " + printable.Escape(secrets.Text(strings.Join(failures, "; "))))
}

func (t *tree) ending() cleanup.Ending {
	const shellSignalBase = 128 // a program that caught a signal exits with more
	switch exit := t.result.Exit; {
	case t.result.EndedBy == StepKill && t.result.Stopped:
		return cleanup.Killed
	case t.inGrace(), exit.Code < 0, exit.Code > shellSignalBase:
		return cleanup.Interrupted
	case exit.Success():
		return cleanup.Succeeded
	}
	return cleanup.Failed
}

func (p *pendingCleanup) run(ctx context.Context, ending cleanup.Ending) cleanup.Outcome {
	if p.cleaner != nil {
		if outcome, began := p.cleaner.Run(ctx, ending); began {
			return outcome
		}
	}
	return cleanup.Run(ctx, p.commands, ending, p.runInHost)
}

func (p *pendingCleanup) runInHost(ctx context.Context, args []string) ([]byte, error) {
	stdout, stderr := stream.Excerpt{Tail: cleanup.MaxOutput}, stream.Excerpt{Tail: cleanup.MaxOutput}
	cmd := CommandContext(ctx, args[0], args[1:]...)
	cmd.Env, cmd.Dir, cmd.SysProcAttr = p.env, p.dir, p.attr
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.Options = Options{NoHelper: true, Settle: -1, Grace: -1}
	if err := cmd.Run(); err != nil {
		_, _, text := stderr.Parts()
		return nil, cleanup.Failure(err.Error(), text)
	}
	_, _, text := stdout.Parts()
	return text, nil
}
