package run

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/signals"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/proctree"
)

// The --after steps run in a second proctree, "proctree after", which is started before anything
// else. As nobody else runs them, they run once, whenever the first one dies. It reads an afterPlan,
// and begins when a second value follows that or its stdin ends. "proctree after detach" starts it
// and exits, so that it is no descendant for "proctree kill" to end.
const afterName, detachName = "after", "detach"

// An afterPlan is answered with an endedService for each step.
type afterPlan struct {
	Host           int
	Steps          []serviceSpec
	Lines          [][]byte // theirs, which JSON would not keep whole as text
	Timeout, Grace time.Duration
	Keep           []string
	KeepNothing    bool
	KeepContainers bool
}

// An aftermath is the process that holds the --after steps.
type aftermath struct {
	steps  []serviceSpec
	orders io.Writer
	answer io.Reader
}

// startAftermath returns nil if there are no steps.
func (r *request) startAftermath(steps []serviceSpec) (*aftermath, error) {
	if len(steps) == 0 {
		return nil, nil
	}
	plan := afterPlan{
		Host: os.Getpid(), Steps: steps,
		Grace: r.options.Grace, Keep: r.options.Keep, KeepNothing: r.options.KeepNothing, KeepContainers: r.keepContainer,
	}
	for _, step := range steps {
		plan.Lines = append(plan.Lines, []byte(step.Line))
	}
	if r.timeout > 0 {
		plan.Timeout = max(r.timeout, leastAfterTimeout)
	}
	input, orders, inputErr := os.Pipe()
	answer, output, outputErr := os.Pipe()
	err := cmp.Or(inputErr, outputErr)
	if err == nil {
		err = again(input, output, afterName, detachName).Run()
	}
	if _, _ = input.Close(), output.Close(); err == nil {
		err = json.NewEncoder(orders).Encode(plan)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot prepare --after: %w", err)
	}
	return &aftermath{steps, orders, answer}, nil
}

// again returns the command that runs this program, apart from our job.
func again(stdin, stdout *os.File, args ...string) *exec.Cmd {
	self, err := os.Executable()
	cmd := exec.Command(self, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr, cmd.Err = stdin, stdout, os.Stderr, apart(), cmp.Or(err, cmd.Err)
	return cmd
}

// run has the steps run, and returns what became of them. If ctx ends, they go on alone.
func (a *aftermath) run(ctx context.Context) (ended []endedService, err error) {
	if os.Getpid() == 1 { // our exit would kill them
		ctx = context.WithoutCancel(ctx)
	}
	var answered []endedService
	done := wait.Go(func() {
		_ = json.NewEncoder(a.orders).Encode(true) // if it has died, there is no answer
		_ = json.NewDecoder(a.answer).Decode(&answered)
		_, _ = io.Copy(io.Discard, a.answer) // until it has gone, or it would be our caller's leftover
	})
	switch {
	case wait.For(ctx, done) != nil:
		err = errors.New("--after is not done, and goes on alone")
	case len(answered) != len(a.steps):
		err = errors.New("--after may not have run: the process that held it has died")
	default:
		for _, e := range answered {
			if e.Failure != "" {
				err = errors.Join(err, errors.New(e.whose()+e.Failure))
			}
		}
		return answered, err
	}
	return new(serviceGroup).Results(a.steps), err
}

// HiddenCommands returns the hidden commands that services need, for main to register.
func HiddenCommands() []*cli.Command {
	return append(tieCommands(), &cli.Command{Name: afterName, Hidden: true, HideHelp: true, Action: runAfter})
}

func runAfter(ctx context.Context, c *cli.Command) error {
	if c.Args().First() == detachName {
		return again(os.Stdin, os.Stdout, afterName).Start()
	}
	signals.NotifyEnd(make(chan os.Signal, 1)) // a request to an enclosing tree is a reason to run
	signals.SurviveClosedOutput()
	orders := json.NewDecoder(os.Stdin)
	var plan afterPlan
	if err := orders.Decode(&plan); err != nil {
		return err
	}
	if orders.Decode(new(bool)) != nil {
		awaitHelpers(plan.Host, max(plan.Grace, proctree.DefaultGrace)+helperTimeout)
	}
	var ended []endedService
	for i, step := range plan.Steps { // each runs, whatever became of the last
		g := &serviceGroup{
			Options: proctree.Options{Grace: plan.Grace, Keep: plan.Keep, KeepNothing: plan.KeepNothing},
			Timeout: plan.Timeout, KeepContainers: plan.KeepContainers, log: serviceLog{out: os.Stderr},
		}
		step.Line = string(plan.Lines[i])
		steps := []serviceSpec{step}
		_, _ = g.Start(ctx, steps), g.Stop(ctx) // Results has their failures
		ended = append(ended, g.Results(steps)...)
	}
	_ = json.NewEncoder(os.Stdout).Encode(ended) // the host may have gone
	return nil
}
