// Package kill is "proctree kill".
package kill

import (
	"context"
	"maps"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/console"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/ps"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/proctree"
)

// firstPause is how soon a tree that lingers is listed again, to name the members
// that are born during its grace.
const firstPause = 50 * time.Millisecond

// A request is the command's flags.
type request struct {
	choice      ps.Choice
	opts        proctree.Options
	dryRun, yes bool
}

// Command returns the command, for main to register.
func Command() *cli.Command {
	var r request
	return &cli.Command{
		Name:      "kill",
		Usage:     "end a running process and all its descendants",
		UsageText: "proctree kill [--grace D] [--signal S] [--keep NAME]... [--dry-run] (PID... | [--yes] --port N...)",
		Description: `Asks every process in the tree to exit, waits, kills what remains, and says what
it ended, had to kill and spared. Exits with 125 if a tree was not found, was
refused, or has a survivor.

With --port it ends whatever has the ports bound, over TCP or UDP, and exits with
0 exactly if they are all free afterwards. It asks first if a holder is more than
a server, such as ssh, an editor or a container's proxy. Without a terminal, that
takes --yes or a pid.

Examples:
  proctree kill --port 3000 3001
  proctree kill --dry-run 4242`,
		HideHelpCommand: true,
		Flags: append([]cli.Flag{
			r.choice.Flag(),
			cmdline.WaitFlag("grace", "wait for `DURATION` between the request to exit and the kill (default "+proctree.DefaultGrace.String()+")", &r.opts.Grace),
			cmdline.Flag("signal", "ask with `SIGNAL` (default TERM)", &r.opts.StopSignal, cmdline.ParseSignal),
			cmdline.SwitchFlag("dry-run", "show what would be ended, and signal nothing", &r.dryRun),
			cmdline.SwitchFlag("yes", "do not ask, whatever holds the port", &r.yes),
		}, cmdline.KeepFlags(&r.opts)...),
		Action: func(ctx context.Context, c *cli.Command) error {
			if err := r.choice.Read(c); err != nil {
				return err
			}
			var failures []error
			out := console.New(c)
			if len(r.choice.Ports) > 0 {
				failures = r.freePorts(ctx, out)
			} else {
				failures = r.endPids(ctx)
			}
			for _, err := range failures {
				out.Fail(err)
			}
			if len(failures) > 0 {
				return cmdline.ExitFailure
			}
			return nil
		},
	}
}

func (r request) endPids(ctx context.Context) []error {
	trees, failures := r.attach(r.choice.Pids)
	if r.dryRun {
		newListing(trees).preview()
		return failures
	}
	return append(failures, endAll(ctx, trees)...)
}

// attach holds the trees that may be signalled.
func (r request) attach(pids []int) ([]ps.Tree, []error) {
	return ps.Attach(pids, r.opts, func(a *proctree.Attached) error { return a.Signal(syscall.Signal(0)) })
}

// endAll ends the trees within one grace, and then says what it ended.
func endAll(ctx context.Context, trees []ps.Tree) []error {
	ignoreSuspension()
	ended, failures := make([][]proctree.Process, len(trees)), make([]error, len(trees))
	var all sync.WaitGroup
	for i, tree := range trees {
		all.Go(func() { ended[i], failures[i] = end(ctx, tree) })
	}
	all.Wait()
	for i, tree := range trees {
		say("ended", ended[i])
		say("had to kill", tree.Killed())
	}
	newListing(trees).spared("spared")
	return slices.DeleteFunc(failures, func(err error) bool { return err == nil })
}

func end(ctx context.Context, tree ps.Tree) (ended []proctree.Process, err error) {
	seen := map[int]proctree.Process{}
	note := func(members []proctree.Process) {
		for _, p := range members {
			if _, noted := seen[p.Pid]; !noted { // keeps the parent that an orphan had
				seen[p.Pid] = p
			}
		}
	}
	note(tree.Processes)
	stopped := wait.Go(func() { err = tree.Stop(ctx) })
	for pause := firstPause; !wait.AtMost(pause, stopped); pause *= 2 {
		members, _ := tree.Members() // Stop reports a table that cannot be read
		note(members)
	}
	if err != nil {
		survivors, listErr := tree.Members()
		if listErr != nil {
			return nil, err
		}
		for _, p := range survivors {
			delete(seen, p.Pid)
		}
	}
	for _, p := range tree.Spared() { // it may have become the user's meanwhile, by an exec
		delete(seen, p.Pid)
	}
	return slices.Collect(maps.Values(seen)), err
}
