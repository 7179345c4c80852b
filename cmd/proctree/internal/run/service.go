package run

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/console"
	"github.com/goproctree/go-proctree/container"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/internal/engine/verdict"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/ready"
)

// A serviceSpec is one --with, and the --ready flags after it.
type serviceSpec struct {
	Line  string
	Ready []ready.Condition
}

// serviceFlags returns --with and --ready, which add to *specs.
func serviceFlags(specs *[]serviceSpec) []cli.Flag {
	with := func(line string) ([]serviceSpec, error) {
		if line == "" {
			return nil, errors.New("the command is empty")
		}
		return append(*specs, serviceSpec{Line: line}), nil
	}
	awaiting := func(text string) ([]serviceSpec, error) {
		if len(*specs) == 0 {
			return nil, errors.New("it must follow the --with that it is for")
		}
		condition, err := ready.Parse(text)
		last := &(*specs)[len(*specs)-1]
		last.Ready = append(last.Ready, condition)
		return *specs, err
	}
	return []cli.Flag{
		cmdline.Flag("with", "run `SHELL-COMMAND` as a service, from before the command until after it; repeatable", specs, with),
		cmdline.Flag("ready", "wait until the last service meets `CONDITION`: tcp:PORT, a URL or log:REGEXP; repeatable", specs, awaiting),
	}
}

// A serviceGroup is the services of one run: --with and --ready. A service's end is told
// of once, by whichever of Start, Deaths and Stop has it in hand.
type serviceGroup struct {
	Options      proctree.Options
	ReadyTimeout time.Duration             // for each service to get ready
	Launch       func(*proctree.Cmd) error // starts a tree

	KeepContainers bool

	running []*service
	deaths  chan error
	judging sync.Mutex // held to change running or judged, and to post a death
}

type service struct {
	line    string
	cmd     *proctree.Cmd
	watcher *ready.Watcher
	settled time.Time // when its shell may be taken to have started it
	judged  bool      // its end is told of once: by Start, Deaths or Stop
}

// endedService is a service that is over.
type endedService struct {
	Line   string
	Result *proctree.Result
}

// Start starts each service when the one before it is ready. Call Stop even if
// it fails.
func (g *serviceGroup) Start(ctx context.Context, specs []serviceSpec) error {
	g.deaths = make(chan error, len(specs))
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	for _, spec := range specs {
		s := &service{line: spec.Line}
		err := g.launch(spec.Line, func(cmd *proctree.Cmd) error {
			cmd.HoldLeftovers = true // a service may put itself in the background
			cmd.Stdout, cmd.Stderr = serviceOutput{cmd}, serviceOutput{cmd}
			s.cmd, s.watcher = cmd, ready.Watch(cmd, spec.Ready...)
			return g.Launch(cmd)
		})
		if err != nil {
			return s.blame(err)
		}
		if len(spec.Ready) == 0 {
			s.settled = time.Now().Add(shellStartup)
		}
		g.judging.Lock()
		g.running = append(g.running, s)
		g.judging.Unlock()
		if err := s.awaitReady(ctx, g.ReadyTimeout); err != nil {
			s.judged = true
			return s.blame(err)
		}
		go func() {
			death := s.awaitDeath()
			g.judging.Lock()
			defer g.judging.Unlock()
			if !s.judged {
				s.judged = true
				g.deaths <- death
				cancel(death)
			}
		}()
	}
	return nil
}

// launch calls start with the command for line. A plain "docker run" needs no shell.
func (g *serviceGroup) launch(line string, start func(*proctree.Cmd) error) error {
	if words := plainWords(line); len(words) > 0 && !g.KeepContainers {
		client := proctree.Command(words[0], words[1:]...)
		client.Options = g.Options
		if container.Tie(client) {
			return start(client)
		}
	}
	return g.launchShell(line, start)
}

// leaveCleanups waits no longer for the clean-ups that are running now.
func (g *serviceGroup) leaveCleanups() {
	g.judging.Lock()
	defer g.judging.Unlock()
	for _, s := range g.running {
		engine.Of(s.cmd).LeaveCleanup()
	}
}

// Deaths receives an error for each service that ends before Stop, and none after that.
func (g *serviceGroup) Deaths() <-chan error { return g.deaths }

// Stop stops the services, last first, and fails if one crashed meanwhile. The end
// of ctx cuts their graces short.
func (g *serviceGroup) Stop(ctx context.Context) (err error) {
	unjudged := map[*service]bool{}
	g.judging.Lock()
	for _, s := range g.running {
		unjudged[s], s.judged = !s.judged, true
	}
	g.judging.Unlock()
	for _, s := range slices.Backward(g.running) {
		_ = wait.Sleep(ctx, time.Until(s.settled)) // if ctx ends, Stop kills
		if failure := s.cmd.Stop(ctx); failure != nil {
			err = errors.Join(err, s.blame(failure))
		}
		if exit, _ := s.cmd.WaitRoot(wait.Ended); unjudged[s] && s.crashed(exit) {
			err = errors.Join(err, s.death("when the run was over it ended with "+exit.String()))
		}
	}
	return err
}

// Results returns what became of the services, in their order. Call it after Stop.
// It leaves out one whose output is still stuck on its way to stderr.
func (g *serviceGroup) Results() (ended []endedService) {
	for _, s := range g.running {
		if result := s.cmd.Result(); result != nil {
			ended = append(ended, endedService{s.line, result})
		}
	}
	return ended
}

// crashed reports whether exit is neither an answer to the request nor our kill.
func (s *service) crashed(exit proctree.Exit) bool {
	result := s.cmd.Result() // nil while its output is stuck, and the kill then gets the benefit of the doubt
	killed := result == nil || result.Stopped && result.EndedBy == proctree.StepKill
	return verdict.Stop{Request: syscall.SIGTERM, Killed: killed}.Crashed(exit)
}

func (s *service) awaitReady(ctx context.Context, timeout time.Duration) error {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("waited %v", timeout))
	defer cancel()
	return s.watcher.Wait(ctx)
}

// awaitDeath returns when the root has failed or no member is left.
func (s *service) awaitDeath() error {
	exit, _ := s.cmd.WaitRoot(context.Background()) // which then is unknown
	if exit.Success() {
		<-s.cmd.Done()
	}
	wait.Run(lastOutputTimeout, func() { _ = s.cmd.Wait() })
	return s.death("it ended with " + exit.String())
}

func (s *service) death(text string) error {
	if last := s.watcher.Output(); last != "" {
		text += "; its last output:\n" + last
	}
	return s.blame(errors.New(text))
}

// blame does not wrap err: a service's failure is ours, whatever its cause.
func (s *service) blame(err error) error {
	return fmt.Errorf("service %q: %s", s.line, console.ErrorText(err))
}

// shellNotice is what a shell says when the request has ended its child.
var shellNotice = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^(/bin/sh: line \d+: +\d+ )?Terminated(: 15)?(  .*)?\n`)
})

// serviceOutput takes what a service writes to our stderr, whose failure it hides.
type serviceOutput struct{ of *proctree.Cmd }

func (o serviceOutput) Write(p []byte) (int, error) {
	text := p
	if o.of.InGrace() {
		text = shellNotice().ReplaceAll(p, nil)
	}
	_, _ = os.Stderr.Write(text)
	return len(p), nil
}
