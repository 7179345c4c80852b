// Package mcpps has the commands "mcp ps", "mcp clean" and "mcp restart", which find the running
// copies of configured servers, end those whose host is gone, and reload those that are on demand.
//
// A process is a copy by its likeness to an entry (match.go), and has a host by its
// pipes (survey.go). Together they give its state:
//
//	State     It has                                           "mcp clean"
//	in use    a pipe that someone holds                        leaves it
//	orphan    no host, no client, and surely this entry        ends it, after one question or --yes
//	suspect   the same, but a shell between it and the entry   asks about it alone, and never under --yes
//	suspect   any other doubt                                  leaves it
//
// The pipes also name the host of a copy in use (holders.go), and show an orphan's daemons (detached.go).
// An on-demand wrapper is a copy in any of those states, with a server under it or asleep (wrapper.go).
package mcpps

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/console"
	"github.com/goproctree/go-proctree/proctree"
)

const psDescription = `Lists the servers in your configuration files and this project's, and each copy
that is running. A copy is in use, an orphan whose host is gone, or a suspect.
One that is on demand is asleep while no server runs under it. On Linux and macOS
it names the process that holds a copy in use. It ends with the total memory. It
starts nothing, and shows no argument or variable.

Example:
  proctree mcp ps`

const cleanDescription = `Ends each copy of a configured server whose stdin and stdout no process holds any
more, and what surely descends from it. It lists those processes and asks first.
It misses a daemon that has lost its parent and kept no other tie to the copy, and
spares your own programs, such as tmux or a browser.

A copy that is in use, or only a suspect, is left alone. One that a client is
connected to is a suspect. So is one that was started through a shell, which it
offers at the prompt and never ends under --yes.

Example:
  proctree mcp clean --yes`

const restartDescription = `Reloads a server, with no restart of its hosts. Each of your on-demand wrappers of
it forgets the server's recorded answers, and ends its running copy. The next call
starts a new one. It returns when the old processes have gone.

A copy that is not on demand is left alone, since its host's session would end too.
"proctree mcp wrap --on-demand" changes that, from the host's next start.

It exits with 0 also if the server is not running, with 1 if a copy had to be left
alone, and with 124 if one did not end in time.

Example:
  go build -o notes . && proctree mcp restart notes`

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
				servers = slices.DeleteFunc(servers, func(s *server) bool { return s.elsewhere && len(s.Copies) == 0 })
				if asJSON {
					_, memory := usage(copies)
					return console.PrintJSON(os.Stdout, map[string]any{"servers": servers, "total_memory_bytes": memory})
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

// RestartCommand returns "mcp restart".
func RestartCommand() *cli.Command {
	var configs []string
	var timeout time.Duration
	return &cli.Command{
		Name:            "restart",
		Usage:           "end the running copies of an on-demand server, so that the next call starts a new one",
		ArgsUsage:       "NAME...",
		Description:     restartDescription,
		HideHelpCommand: true,
		Flags: []cli.Flag{
			configFlag(&configs),
			cmdline.WaitFlag("timeout", "wait at most `DURATION` for the old copies to end (default: 10s more than the wrapper's --exit-wait and --grace)", &timeout),
		},
		Action: func(ctx context.Context, c *cli.Command) error {
			if !c.Args().Present() {
				return cmdline.UsageError(c, errors.New("give the name of a server"))
			}
			return withCopies(c, configs, proctree.Options{}, func(servers []*server, copies []*running) error {
				if err := checkNames(c.Args().Slice(), servers); err != nil {
					return err
				}
				return restart(ctx, c.Args().Slice(), servers, copies, timeout)
			})
		},
	}
}

// withCopies holds the copies while use runs. A file that cannot be read fails the
// command, but only after the others have been served.
func withCopies(c *cli.Command, configs []string, opts proctree.Options, use func([]*server, []*running) error) (status error) {
	if c.ArgsUsage == "" && c.Args().Present() {
		return cmdline.UsageError(c, fmt.Errorf("unexpected argument %q", c.Args().First()))
	}
	servers := loadServers(configs, func(err error) {
		console.New(c).Fail(err)
		status = cmdline.ExitFailure
	})
	if len(servers) == 0 && status != nil && !c.Bool("json") {
		return status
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
