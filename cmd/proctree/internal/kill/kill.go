// Package kill is "proctree kill".
package kill

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/urfave/cli/v3"
	"golang.org/x/term"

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
		choice      target.Choice
		opts        proctree.Options
		dryRun, yes bool
	)
	return &cli.Command{
		Name:      "kill",
		Usage:     "end a running process and all its descendants",
		UsageText: "proctree kill [--grace D] [--signal S] [--dry-run] (PID... | [--yes] --port N)",
		Description: `Asks every process in the tree to exit, waits, kills what remains, and says what
it ended. Exits with 125 if a tree was not found, was refused, or has a survivor.

With --port it asks first if the holder is more than a server, such as ssh, an
editor or a container's proxy. Without a terminal, that takes --yes or a pid.

Examples:
  proctree kill --port 3000
  proctree kill --dry-run 4242`,
		HideHelpCommand: true,
		Flags: []cli.Flag{
			choice.Flag(),
			flags.Wait("grace", "wait for `DURATION` between the request to exit and the kill (default 2s)", &opts.Grace),
			flags.Parsed("signal", "ask with `SIGNAL` (default TERM)", &opts.StopSignal, flags.ParseSignal),
			flags.Switch("dry-run", "show what would be ended, and signal nothing", &dryRun),
			flags.Switch("yes", "do not ask, whatever holds the port", &yes),
		},
		Action: func(ctx context.Context, c *cli.Command) error {
			pids, err := choice.Pids(c)
			if err != nil {
				return err
			}
			out := console.New(c)
			var refused []proctree.Process
			trees, failures := target.Attach(pids, opts, func(a *proctree.Attached) error {
				err := a.Signal(syscall.Signal(0))
				if err != nil {
					refused = append(refused, a.Root())
				}
				return err
			})
			var reasons []string
			if choice.ByPort() && !yes && len(trees) > 0 {
				reasons = doubts(append(refused, among(trees, pids)...), trees)
			}
			if dryRun {
				preview(out, trees, reasons)
			} else if err := confirm(out, trees, reasons); err != nil {
				failures = append(failures, err)
			} else {
				failures = append(failures, endAll(ctx, trees)...)
			}
			for _, err := range failures {
				out.Fail(err)
			}
			if len(failures) > 0 {
				return exit.Failure
			}
			return nil
		},
	}
}

// among returns the members that have one of pids.
func among(trees []target.Tree, pids []int) (found []proctree.Process) {
	for _, tree := range trees {
		found = append(found, tree.Processes...)
	}
	return slices.DeleteFunc(found, func(p proctree.Process) bool { return !slices.Contains(pids, p.Pid) })
}

func preview(out console.Console, trees []target.Tree, reasons []string) {
	for _, tree := range trees {
		say("would end", tree.Processes)
	}
	if len(reasons) > 0 {
		out.Say(hclog.Warn, "the port's holder is more than a server:", reasons, "reasons", reasons)
	}
}

// confirm returns nil if there is no reason to ask, or the user agrees.
func confirm(out console.Console, trees []target.Tree, reasons []string) error {
	if len(reasons) == 0 {
		return nil
	}
	preview(out, trees, reasons)
	// With stderr sent elsewhere, the question would wait unseen.
	if !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stderr.Fd())) {
		return errors.New("nothing was ended: there is no terminal to ask at, so give --yes or a pid")
	}
	if !console.Confirm("End it all?") {
		return errors.New("nothing was ended")
	}
	return nil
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
