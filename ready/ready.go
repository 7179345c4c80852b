// Package ready waits until a process tree is ready for use: until it listens on
// a port or a socket, answers a URL, prints a line, writes a file, or passes a
// command's check.
//
// Where the system can tell, the listener must be a member of the tree, so a
// stale server on the same port is not taken for the new one.
package ready

import (
	"context"
	"errors"
	"fmt"

	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/internal/environ"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/proctree/driver"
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
	tree   *engine.Tree
	goals  []goal
	output *output
	err    error // why a goal can never be judged
}

// A goal is one thing to wait for.
type goal struct {
	name  string
	probe probe
}

// Watch prepares to wait for cmd to meet every condition. Call it before Start. It puts
// itself in front of Stdout and Stderr, so a file must stay open until the tree is over.
//
// For a log: condition the tree gets PYTHONUNBUFFERED=1, unless that variable is set,
// since Python holds back what it prints to a pipe.
//
// For a Cmd of package exec it stands in front of a file or nil only if there is a log:
// condition, since the pipe that takes keeps a command from being detached. Otherwise
// [Watcher.Output] lacks what goes there.
//
// It sees no output that goes to StdoutPipe or StderrPipe, and none of a tree that
// has already started. A log: condition is then an error, from Start or from Wait.
// After Start, so is a file: condition, which could not tell an old file.
func Watch(cmd proctree.Starter, conditions ...Condition) *Watcher {
	w := &Watcher{tree: engine.Of(cmd), output: newOutput()}
	late := w.tree.Pid() != 0
	for _, c := range conditions {
		c.anyOwner = c.anyOwner || w.tree.Errand && c.kind != "file"
		w.goals = append(w.goals, goal{c.String(), w.probeFor(c, late)})
		switch {
		case late && (c.kind == "log" || c.kind == "file" && !c.anyOwner):
			w.err = fmt.Errorf("a %s: condition must be watched from before Start", c.kind)
		case c.kind == "log":
			w.tree.Prepare = append(w.tree.Prepare, unbufferPython)
		}
	}
	if !late {
		w.output.tap(w.tree)
	}
	return w
}

func (w *Watcher) probeFor(c Condition, late bool) probe {
	switch c.kind {
	case "log":
		return w.output.await(c.line)
	case "cmd":
		return func(ctx context.Context) error { return c.runCommand(ctx, w.tree) }
	case "url":
		return func(ctx context.Context) error { return c.probeURL(ctx, w.tree) }
	case "file":
		return w.place(c, late).probeFile
	case "unix":
		return w.place(c, late).probeSocket
	}
	return func(ctx context.Context) error { return c.probePort(ctx, w.tree) }
}

func (w *Watcher) place(c Condition, late bool) *place {
	p := &place{Condition: c, tree: w.tree}
	if late {
		root, _ := w.tree.Setting()
		p.locate(root, false)
	} else {
		w.tree.Prepare = append(w.tree.Prepare, func(root *driver.Spec) { p.locate(root, true) })
	}
	return p
}

func unbufferPython(root *driver.Spec) {
	const name = "PYTHONUNBUFFERED"
	if _, set := environ.Get(root.Env, name); !set {
		root.Env = environ.Set(root.Env, name, "1")
	}
}

// Output returns the last lines that the tree wrote, without secrets and safe to
// show on a terminal.
func (w *Watcher) Output() string { return w.output.last(w.tree) }

// Wait returns nil once each condition has been met. It never stops the tree.
//
// A request or a command that is slow is left to finish, and others are tried beside
// it, ever more seldom. None outlasts the call.
//
// It fails as soon as the tree is over or its root has failed, with a
// [*proctree.ExitError] inside if the status was not 0; when a process outside
// the tree has held the port for three seconds; and when ctx ends, with ctx's
// error inside. The error says what was missing and the latest reason, and ends
// with [Watcher.Output].
func (w *Watcher) Wait(ctx context.Context) error {
	if w.tree.Pid() == 0 {
		return proctree.ErrNotStarted
	}
	if w.err != nil {
		return w.err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if !w.tree.Errand {
		go func() { cancel(awaitDeath(ctx, w.tree)) }() // it may outlast this call, and see an exit that the caller never does
	}
	for _, g := range w.goals {
		if err := poll(ctx, g.probe); err != nil {
			if _, told := errors.AsType[*proctree.ExitError](err); told {
				w.tree.NoteExitSeen()
			}
			return fmt.Errorf("not ready for %s: %w%s", g.name, err, w.lastOutput())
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
