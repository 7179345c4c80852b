// Package mcpps has the commands "mcp ps" and "mcp clean", which find the running
// copies of configured servers and end those whose host is gone.
package mcpps

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/urfave/cli/v3"
	"golang.org/x/term"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/console"
	"github.com/goproctree/go-proctree/proctree"
)

const psDescription = `Lists the servers in your configuration files and this project's, and each copy
that is running. A copy is in use, an orphan whose host is gone, or a suspect.
It starts nothing, and shows no argument or variable.

Example:
  proctree mcp ps`

const cleanDescription = `Ends each copy of a configured server whose stdin and stdout no process holds any
more, with all that it started but your own programs, such as tmux or a browser.
It lists them and asks first. A copy that is in use, or only a suspect, is left
alone. One that a client is connected to is a suspect.

Example:
  proctree mcp clean --yes`

func configFlag(dst *[]string) cli.Flag {
	return cmdline.RepeatedFlag("config", "read `FILE`, and not the files that hosts keep; may be repeated", dst)
}

// PsCommand returns "mcp ps".
func PsCommand() *cli.Command {
	var configs []string
	var opts proctree.Options
	var asJSON bool
	return &cli.Command{
		Name:            "ps",
		Usage:           "show the configured servers, and their running copies",
		Description:     psDescription,
		HideHelpCommand: true,
		Flags:           append([]cli.Flag{cmdline.SwitchFlag("json", "print JSON", &asJSON), configFlag(&configs)}, cmdline.KeepFlags(&opts)...),
		Action: func(_ context.Context, c *cli.Command) error {
			return withCopies(c, configs, opts, func(servers []*server, copies []*running) error {
				if asJSON {
					return console.PrintJSON(os.Stdout, map[string][]*server{"servers": servers})
				}
				printServers(servers, copies)
				return nil
			})
		},
	}
}

// CleanCommand returns "mcp clean".
func CleanCommand() *cli.Command {
	var configs []string
	var opts proctree.Options
	var yes bool
	return &cli.Command{
		Name:            "clean",
		Usage:           "end the servers whose host is gone",
		Description:     cleanDescription,
		HideHelpCommand: true,
		Flags: append([]cli.Flag{
			cmdline.SwitchFlag("yes", "do not ask", &yes),
			configFlag(&configs),
			cmdline.WaitFlag("grace", "wait for `DURATION` between the request to exit and the kill (default "+proctree.DefaultGrace.String()+")", &opts.Grace),
		}, cmdline.KeepFlags(&opts)...),
		Action: func(ctx context.Context, c *cli.Command) error {
			return withCopies(c, configs, opts, func(_ []*server, copies []*running) error { return clean(ctx, copies, yes) })
		},
	}
}

// withCopies holds the copies while use runs. A file that cannot be read fails the
// command, but only after the others have been served.
func withCopies(c *cli.Command, configs []string, opts proctree.Options, use func([]*server, []*running) error) (status error) {
	if c.Args().Present() {
		return cmdline.UsageError(c, fmt.Errorf("unexpected argument %q", c.Args().First()))
	}
	files, err := chooseFiles(configs)
	if err != nil {
		return err
	}
	servers := []*server{}
	for _, file := range files {
		more, err := loadServers(file)
		if err != nil {
			console.New(c).Fail(err)
			status = cmdline.ExitFailure
		}
		servers = append(servers, more...)
	}
	copies, err := findCopies(servers, opts)
	if err != nil {
		return err
	}
	defer closeAll(copies)
	if err := use(servers, copies); err != nil {
		return err
	}
	return status
}

func clean(ctx context.Context, copies []*running, yes bool) error {
	printCopies("Suspects, which are left alone:", withState(copies, suspect))
	orphans := withState(copies, orphan)
	if len(orphans) == 0 {
		fmt.Println("No orphans were found.")
		return nil
	}
	printCopies("Orphans:", orphans)
	if !yes {
		if !term.IsTerminal(int(os.Stdin.Fd())) {
			return errors.New("nothing was ended: there is no terminal to ask at, so give --yes")
		}
		if !console.Confirm("End them?") {
			fmt.Println("Nothing was ended.")
			return nil
		}
		for _, c := range orphans {
			c.spareIfServing() // the answer may have taken long
		}
		printCopies("Now suspects, which are left alone:", withState(orphans, suspect))
		orphans = withState(orphans, orphan)
	}

	errs := make([]error, len(orphans))
	var stops sync.WaitGroup
	for i, c := range orphans {
		stops.Go(func() { errs[i] = c.tree.Stop(ctx) })
	}
	stops.Wait()
	var ended []*running
	for i, c := range orphans {
		c.printEnd()
		if errs[i] == nil {
			ended = append(ended, c)
		}
	}
	fmt.Printf("Ended %s.\n", total(ended))
	return errors.Join(errs...)
}

func withState(copies []*running, want state) []*running {
	return slices.DeleteFunc(slices.Clone(copies), func(c *running) bool { return c.State != want })
}
