// Package mcprun is "proctree mcp run": a relay between a host and a server's tree.
//
//	State       Ended by                            Who acts, and the next state
//	relaying    the end of stdin, the host's exit   we close the server's stdin: exit wait
//	            a signal                            we close it too: grace, or on Windows exit wait
//	            a signal for the whole job          the server has it too: exit wait, or for a key nothing
//	            the end of the output, either side  package mcpstdio closes the session: over
//	exit wait   the tree's exit                     delivering
//	            --exit-wait, a signal               Cmd.Stop: grace
//	grace       the tree's exit, --grace            the library kills what is left: delivering
//	            the same signal again, stdin open   Cmd.Kill: delivering
//	delivering  the host's last read, a signal      over, as it is when those two times have run out
//
// On demand, the tree is that of whichever copy is running, and a copy's end does not end the output.
package mcprun

import (
	"context"
	"errors"
	"math"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/console"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/reload"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/signals"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/supervise"
	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/internal/environ"
	"github.com/goproctree/go-proctree/mcpstdio"
)

const mcpRunDescription = `Put this in front of a server's command in any host's configuration. It relays
the messages, moves other output from stdout to stderr, and passes its own
environment and terminal on. When stdin closes, the host exits, a signal comes or
proctree is killed, every process that the server started is ended. It exits with
the server's status.

With --on-demand it answers the handshake and the lists from a record of the
server's earlier answers, and starts the server only when a request needs it. A
server that crashes is started again for the next request.

Example:
  "command": "proctree",
  "args": ["mcp", "run", "--", "npx", "-y", "@modelcontextprotocol/server-everything"]`

// Command returns the command, for main to register.
func Command() *cli.Command {
	server := mcpstdio.Server{ExitWait: defaultExitWait}
	var onDemand bool
	var idle time.Duration
	return &cli.Command{
		Name:            "run",
		Usage:           "relay a server's stdio, and end its whole tree with the session",
		ArgsUsage:       "[--] COMMAND [ARG...]",
		Description:     mcpRunDescription,
		StopOnNthArg:    new(1),
		HideHelpCommand: true,
		Flags: append([]cli.Flag{
			cmdline.SwitchFlag("on-demand", "start the server only when a request needs it", &onDemand),
			cmdline.DurationFlag("idle", "with --on-demand, stop a server that has not been called for `DURATION` (default: 0, never)", &idle),
			cmdline.WaitFlag("exit-wait", "give the server `DURATION` to exit after its stdin closes (default: 10s)", &server.ExitWait),
			cmdline.WaitFlag("grace", "wait `DURATION` between asking the tree to exit and killing it (default: 10s)", &server.Grace),
			cmdline.Flag("max-message", "end the session at a line of output longer than `SIZE` (default: 64M)", &server.MaxMessage, parseMessageSize),
			cmdline.KeepContainerFlag(&server.KeepContainer),
			cmdline.BackendFlag(&server.Drivers),
		}, cmdline.KeepFlags(&server.Options)...),
		Action: func(ctx context.Context, c *cli.Command) error {
			if err := Validate(c); err != nil {
				return cmdline.UsageError(c, err)
			}
			if onDemand {
				server.OnDemand = &mcpstdio.OnDemand{Idle: idle}
			}
			server.Command, server.Args = cmdline.FindProgram(c.Args().First()), c.Args().Tail()
			return relayServer(ctx, server, console.New(c))
		},
	}
}

// Validate returns why the command would refuse a command line that it has parsed.
func Validate(run *cli.Command) error {
	switch {
	case run.Args().First() == "":
		return errors.New("no command given")
	case run.IsSet("idle") && !run.Bool("on-demand"):
		return errors.New("--idle needs --on-demand")
	}
	return nil
}

func relayServer(ctx context.Context, server mcpstdio.Server, out console.Console) error {
	// The host chose our environment for the server, so all of it goes on, even
	// the values that are never inherited because they look like functions.
	server.Inherit, server.Env = []string{"*"}, map[string]string{}
	for _, entry := range environ.Dedup(os.Environ()) {
		if name, value, _ := environ.Split(entry); strings.HasPrefix(value, "()") {
			server.Env[name] = value
		}
	}
	if out.Log.IsInfo() { // below that, the library would only repeat our words
		server.Logger = out.Log
	}

	report := &report{out: out, exitWait: max(server.ExitWait, 0), onDemand: server.OnDemand != nil}
	var reloads <-chan struct{}
	if report.onDemand {
		server.OnDemand.OnEnd, reloads = report.ended, reload.Requests()
	}

	hostExited := hostExit()
	caught := signals.CatchEnd()
	signals.SurviveClosedOutput()
	supervise.ReserveThreads()
	job := openJob()
	defer job.keys.Close()
	server.Foreground = job.terminal != nil
	conn, err := mcpstdio.Start(engine.Beside(ctx, &backend.Sole{Idle: job.keys.Pid()}), server)
	if err != nil {
		return err
	}
	go func() {
		for range reloads {
			_ = conn.Reload() // it is on demand
		}
	}()
	r := &relay{conn: conn, exitWait: report.exitWait, requests: job.requests(ctx, caught, conn), report: report}
	r.run(ctx, hostExited)
	_ = conn.Close() // the report has its error
	if !report.onDemand {
		report.ended(conn.Cmd(), conn.Err())
	}
	return report.conclude(conn.Err(), r.lost)
}

func parseMessageSize(text string) (int, error) {
	size, err := cmdline.ParseSize(text)
	return int(min(size, math.MaxInt/4)), err // leaving room for a buffer to double
}
