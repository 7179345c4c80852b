// Package ready waits until a process tree is ready for use: until it listens on
// a port, answers a URL, or prints a line.
//
// Where the system can tell, the listener must be a member of the tree, so a
// stale server on the same port is not taken for the new one.
package ready

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/proctree"
)

// Start starts cmd and waits until it has met every condition, each written as
// for [Parse]. If it does not, Start stops the tree and returns the error of
// [Watcher.Wait]. ctx bounds the wait, and not the tree's life.
func Start(ctx context.Context, cmd proctree.Starter, conditions ...string) (err error) {
	parsed := make([]Condition, len(conditions))
	for i, text := range conditions {
		if parsed[i], err = Parse(text); err != nil {
			return err
		}
	}
	w := Watch(cmd, parsed...)
	if err := cmd.Start(); err != nil {
		return err
	}
	if err := w.Wait(ctx); err != nil {
		stopErr := w.tree.Stop(context.WithoutCancel(ctx))
		if stopErr == nil && w.tree.LeftRoot() {
			_ = cmd.Wait() // package exec reaps only then
		}
		return errors.Join(err, stopErr)
	}
	return nil
}

// A Watcher follows one tree. Its methods are safe for concurrent use.
type Watcher struct {
	tree       *engine.Tree
	conditions []Condition
	output     *output
	late       bool // the tree had started, so its output is not seen
}

// Watch prepares to wait for cmd to meet every condition. Call it after setting
// Stdout and Stderr, and before Start. It puts itself in front of both, so a file
// must stay open until the tree is over.
//
// For a Cmd of package exec it stands in front of a file or nil only if there is a log:
// condition, since the pipe that takes keeps a command from being detached. Otherwise
// [Watcher.Output] lacks what goes there.
//
// It sees no output that goes to StdoutPipe or StderrPipe, and none of a tree that
// has already started. A log: condition is then an error, from Start or from Wait.
func Watch(cmd proctree.Starter, conditions ...Condition) *Watcher {
	tree := engine.Of(cmd)
	w := &Watcher{tree: tree, conditions: slices.Clone(conditions), output: newOutput(conditions), late: tree.Pid() != 0}
	if !w.late {
		w.output.tap(tree)
	}
	return w
}

// Output returns the last lines that the tree wrote, without secrets and safe to
// show on a terminal.
func (w *Watcher) Output() string { return w.output.last(w.tree) }

// Wait returns nil once each condition has been met. It never stops the tree.
//
// It fails as soon as the tree is over or its root has failed, with a
// [*proctree.ExitError] inside if the status was not 0; when a process outside
// the tree has held the port for three seconds; and when ctx ends, with ctx's
// error inside. The error says what was missing, and ends with [Watcher.Output].
func (w *Watcher) Wait(ctx context.Context) error {
	if w.tree.Pid() == 0 {
		return proctree.ErrNotStarted
	}
	if w.late && len(w.output.printed) > 0 {
		return errLate
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() { cancel(awaitDeath(ctx, w.tree)) }() // it may outlast this call, and see an exit that the caller never does
	for _, c := range w.conditions {
		if err := w.await(ctx, c); err != nil {
			if _, told := errors.AsType[*proctree.ExitError](err); told {
				w.tree.NoteExitSeen()
			}
			return fmt.Errorf("not ready for %v: %w%s", c, err, w.lastOutput())
		}
	}
	return nil
}

func (w *Watcher) lastOutput() string {
	if text := w.Output(); text != "" {
		return "; its last output:\n" + text
	}
	return ""
}

// A tree is a [proctree.Cmd] that has started.
type tree interface {
	WaitRoot(context.Context) (proctree.Exit, error)
	Done() <-chan struct{}
}

// awaitDeath returns how the tree died, unless ctx ends first.
func awaitDeath(ctx context.Context, t tree) error {
	exit, err := t.WaitRoot(ctx)
	switch {
	case err != nil:
		return err
	case !exit.Success():
		wait.AtMost(outputWait, t.Done())
		return fmt.Errorf("it ended with %w", &proctree.ExitError{Exit: exit})
	}
	if err := wait.For(ctx, t.Done()); err != nil { // a background job may yet get ready
		return err
	}
	return fmt.Errorf("it ended with %v", exit)
}

func (w *Watcher) await(ctx context.Context, c Condition) error {
	if c.line == nil {
		return poll(ctx, func() error { return c.probe(ctx, w.tree) })
	}
	if wait.For(ctx, w.output.printed[c.line]) != nil {
		return cause(ctx)
	}
	return nil
}

// poll probes until nothing stands in the way, a stranger stays, or ctx ends.
func poll(ctx context.Context, probe func() error) error {
	var obstacle error // the latest that was not ctx's end
	unopposed := time.Now()
	for pause := firstPause; ; pause = min(pause*3/2, longestPause) {
		err := probe()
		if err == nil {
			return nil
		}
		_, opposed := errors.AsType[*strangerError](err)
		if obstacle == nil || opposed || ctx.Err() == nil {
			obstacle = err
		}
		switch {
		case ctx.Err() != nil:
			return fmt.Errorf("%w (%s)", cause(ctx), obstacle.Error())
		case !opposed:
			unopposed = time.Now()
		case time.Since(unopposed) > strangerWait:
			return err
		}
		_ = wait.Sleep(ctx, pause) // if ctx ends, a last look may name a stranger
	}
}

// cause is why ctx ended. It also matches the error of a deadline with a cause.
func cause(ctx context.Context) error {
	why := context.Cause(ctx)
	if errors.Is(ctx.Err(), context.DeadlineExceeded) && !errors.Is(why, context.DeadlineExceeded) {
		return fmt.Errorf("%w: %w", ctx.Err(), why)
	}
	return why
}
