// Package kill is "proctree kill".
package kill

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/console"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/exit"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/flags"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/show"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/target"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/proctree"
)

// firstPause is how soon a tree that lingers is listed again, to name the members
// that are born during its grace.
const firstPause = 50 * time.Millisecond

// Command returns the command, for main to register.
func Command() *cli.Command {
	var (
		choice target.Choice
		opts   proctree.Options
		dryRun bool
	)
	return &cli.Command{
		Name:      "kill",
		Usage:     "end a running process and all its descendants",
		UsageText: "proctree kill [--grace D] [--signal S] [--dry-run] (PID... | --port N)",
		Description: `Asks every process in the tree to exit, waits, kills what remains, and says what
it ended. Exits with 125 if a tree was not found, was refused, or has a survivor.

Examples:
  proctree kill --port 3000
  proctree kill --dry-run 4242`,
		HideHelpCommand: true,
		Flags: []cli.Flag{
			choice.Flag(),
			flags.Wait("grace", "wait for `DURATION` between the request to exit and the kill (default 2s)", &opts.Grace),
			flags.Parsed("signal", "ask with `SIGNAL` (default TERM)", &opts.StopSignal, flags.ParseSignal),
			flags.Switch("dry-run", "show what would be ended, and signal nothing", &dryRun),
		},
		Action: func(ctx context.Context, c *cli.Command) error {
			pids, err := choice.Pids(c)
			if err != nil {
				return err
			}
			trees, failures := target.Attach(pids, opts, func(a *proctree.Attached) error { return a.Signal(syscall.Signal(0)) })
			if dryRun {
				for _, tree := range trees {
					say("would end", tree.Processes)
				}
			} else {
				failures = append(failures, endAll(ctx, trees)...)
			}
			for _, err := range failures {
				console.New(c).Fail(err)
			}
			if len(failures) > 0 {
				return exit.Failure
			}
			return nil
		},
	}
}

// endAll ends the trees within one grace, and then says what it ended.
func endAll(ctx context.Context, trees []target.Tree) []error {
	ignoreSuspension()
	ended, failures := make([][]proctree.Process, len(trees)), make([]error, len(trees))
	var all sync.WaitGroup
	for i, tree := range trees {
		all.Go(func() { ended[i], failures[i] = end(ctx, tree) })
	}
	all.Wait()
	for _, processes := range ended {
		say("ended", processes)
	}
	return slices.DeleteFunc(failures, func(err error) bool { return err == nil })
}

func end(ctx context.Context, tree target.Tree) (ended []proctree.Process, err error) {
	seen := map[int]proctree.Process{}
	note := func(members []proctree.Process) {
		for _, p := range members {
			if _, known := seen[p.Pid]; !known { // keeps the parent that an orphan had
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
	return slices.Collect(maps.Values(seen)), err
}

func say(verb string, processes []proctree.Process) {
	if len(processes) == 0 {
		return
	}
	noun := "processes"
	if len(processes) == 1 {
		noun = "process"
	}
	fmt.Fprintf(os.Stdout, "%s %d %s:\n  %s\n", verb, len(processes), noun, strings.Join(show.Tree(processes, time.Now()), "\n  "))
}
