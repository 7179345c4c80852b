// Package run is "proctree run". A run has these steps:
//
//	flags.go     The flags are read, and the old report is removed.
//	service*.go  The services and steps start, each when the last is ready. A failure or an interrupt skips the command.
//	start.go     The command starts as under a shell, and package supervise sees it to its end.
//	service*.go  The services are stopped, last first. An interrupt cuts their graces short.
//	after.go     The --after steps run, in a process that has waited for this since the beginning.
//	ending.go    The status is decided, the report is written, and the user is told.
//
// A [session] takes the middle four in order.
package run

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/console"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/supervise"
	"github.com/goproctree/go-proctree/proctree"
)

const runDescription = `Runs COMMAND and, when it exits, times out or is interrupted, ends every process
that it started. Flags end at the command's name.

A duration is written 90s, 1m30s or 1.5; a size 512M or 1GiB; a signal TERM,
SIGTERM or 15.

Exit status: the command's own (128+n after signal n), or
  123  a process leaked, under --fail-on-leak
  124  the timeout or the idle timeout passed
  125  proctree itself, a service or a step failed
  126  the command cannot be run
  127  the command was not found

Examples:
  proctree run -- sh -c 'sleep 60 & echo started'
  proctree run --timeout 5m --signal QUIT -- ./server.test
  proctree run --memory 2G --cpus 1.5 --report build.json -- make -j8
  proctree run --with 'npm start' --ready tcp:3000 -- npm test
  proctree run --before 'docker compose up -d' --after 'docker compose down' -- make test
  go test -exec 'proctree run --fail-on-leak --' ./...`

// A request is what the flags of "proctree run" ask for.
type request struct {
	options        proctree.Options
	timeout        time.Duration // 0 is none
	preserveStatus bool
	keepContainer  bool
	failOnLeak     bool
	allowedLeaks   []string
	forward        []os.Signal
	services       []serviceSpec
	pty            bool
	stats          bool
	reportPath     string
	cgroupParent   string
}

// Command returns the command, for main to register.
func Command() *cli.Command {
	r := new(request)
	return &cli.Command{
		Name:            "run",
		Usage:           "run a command with a timeout, limits and a leak check",
		UsageText:       "proctree run [FLAG...] [--] COMMAND [ARG...]",
		Description:     runDescription,
		StopOnNthArg:    new(1),
		HideHelpCommand: true, // "help" may be the user's program
		ShellComplete:   completeRun,
		Flags:           slices.Concat(r.stopFlags(), r.leakFlags(), serviceFlags(&r.services), r.outputFlags(), r.backendFlags()),
		Action:          r.action,
	}
}

// completeRun adds the backends' names to the completion of flags.
func completeRun(ctx context.Context, c *cli.Command) {
	if args := c.Args(); args.Len() == 1 && args.First() == "--backend" {
		for _, name := range cmdline.BackendNames() {
			fmt.Println(name)
		}
		return
	}
	cli.DefaultCompleteWithFlags(ctx, c)
}

func (r *request) action(ctx context.Context, c *cli.Command) error {
	if !c.Args().Present() {
		return cmdline.UsageError(c, errors.New("no command to run"))
	}
	destination, err := openReport(r.reportPath, c.Args().Slice())
	if err != nil {
		return err
	}
	s := newSession(r, console.New(c).OnGitHub())
	end := ending{request: r, outcome: s.run(ctx, c.Args().Slice())}
	end.Command = c.Args().Slice()
	end.Directory, _ = os.Getwd() // the report can do without
	write := func() error { return destination.Write(newReport(end.outcome, end.status())) }

	// A file comes first, because writing to stdout or stderr can block. A slow
	// disk is waited for.
	if !destination.IsStream() {
		err = write()
	}
	lost := s.finishOutput(end.outcome)
	end.Err = errors.Join(end.Err, lost)
	if destination.IsStream() || lost != nil {
		err = write()
	}
	end.tell(s.out)
	if err != nil {
		return err
	}
	status := end.status()
	if status == cmdline.StatusOfSignal(syscall.SIGINT) {
		supervise.ShareInterruption(s.terminal, end.Outcome)
	}
	return status
}
