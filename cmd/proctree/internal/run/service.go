package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/console"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/supervise"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/internal/engine/verdict"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/ready"
)

// A service is a --with or a step, in a tree of its own.
type service struct {
	serviceSpec
	cmd     *proctree.Cmd // nil if it did not start
	watcher *ready.Watcher
	settled time.Time // when its shell may be taken to have started it
	judged  bool      // its end has been told of
	failure error
}

// An endedService is what became of a service or a step. One that did not start has only its spec.
type endedService struct {
	serviceSpec
	Exit           *proctree.Exit
	EndedBy        proctree.Step
	Failure        string
	Killed, Spared []proctree.Process
}

func (s *service) start(cmd *proctree.Cmd, log *serviceLog) error {
	cmd.HoldLeftovers = s.Kind != kindAfter // a server may put itself in the background
	output := &serviceOutput{log: log, name: s.Name, inGrace: cmd.InGrace}
	cmd.Stdout, cmd.Stderr = output, output
	// With a terminal for stdout alone, "docker compose run" fails. A step may have that in a script.
	if s.Kind == kindWith && !regexp.MustCompile(`(?i)docker|podman|nerdctl`).MatchString(s.Line) {
		supervise.ForLog(cmd)
	} else {
		supervise.Unbuffer(cmd)
	}
	if s.Kind == kindWith {
		if _, err := cmd.StdinPipe(); err != nil { // it stays open until the tree is over
			return err
		}
	}
	engine.Of(cmd).Errand = s.Kind != kindWith
	s.watcher = ready.Watch(cmd, s.Ready...)
	if err := cmd.Start(); err != nil {
		return err
	}
	if s.cmd = cmd; s.Kind == kindWith && len(s.Ready) == 0 {
		s.settled = time.Now().Add(shellStartup)
	}
	return nil
}

// awaitReady waits for a step's success, and then for the conditions. A step may be a long
// migration, so it has no limit but the user's.
func (s *service) awaitReady(ctx context.Context, timeout time.Duration) error {
	if s.Kind != kindWith {
		if err := within(ctx, timeout, s.awaitSuccess); err != nil {
			return err
		}
	}
	return within(ctx, cmp.Or(timeout, defaultReadyTimeout), s.watcher.Wait)
}

// within runs a wait that ends after timeout, unless that is 0.
func within(ctx context.Context, timeout time.Duration, await func(context.Context) error) error {
	if timeout == 0 {
		return await(ctx)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("waited %v", timeout))
	defer cancel()
	return await(ctx)
}

func (s *service) awaitSuccess(ctx context.Context) error {
	if !s.cmd.HoldLeftovers {
		_ = wait.For(ctx, engine.Of(s.cmd).Over()) // its leftovers get their usual time
	}
	switch exit, err := s.cmd.WaitRoot(ctx); {
	case err != nil:
		return s.death("it has not finished: " + cmp.Or(context.Cause(ctx), err).Error())
	case !exit.Success():
		return s.endedWith(exit)
	}
	return nil
}

// awaitDeath returns when the root has failed or no member is left.
func (s *service) awaitDeath() error {
	exit, _ := s.cmd.WaitRoot(context.Background()) // which then is unknown
	if exit.Success() {
		<-s.cmd.Done()
	}
	return s.endedWith(exit)
}

func (s *service) endedWith(exit proctree.Exit) error {
	wait.Run(lastOutputTimeout, func() { _ = s.cmd.Wait() })
	return s.death("it ended with " + exit.String())
}

// crashed reports whether exit is neither an answer to the request nor our kill.
func (s *service) crashed(exit proctree.Exit) bool {
	result := s.cmd.Result() // nil while its output is stuck, and the kill then gets the benefit of the doubt
	killed := result == nil || result.Stopped && result.EndedBy == proctree.StepKill
	return verdict.Stop{Request: syscall.SIGTERM, Killed: killed}.Crashed(exit)
}

func (s *service) death(text string) error {
	if last := s.watcher.Output(); last != "" {
		text += "; its last output:\n" + last
	}
	return errors.New(text)
}

// blame records err, and returns it under the service's name. It does not wrap it: a service's
// failure is ours, whatever its cause.
func (s *service) blame(err error) error {
	s.failure = errors.Join(s.failure, err)
	return errors.New(s.whose() + console.ErrorText(err))
}

// whose begins a message about the service.
func (s serviceSpec) whose() string {
	if s.Kind == kindWith {
		return fmt.Sprintf("service %q: ", s.Line)
	}
	return fmt.Sprintf("--%s %q: ", s.Kind, s.Line)
}

func (s *service) ended() endedService {
	e := endedService{serviceSpec: s.serviceSpec}
	if s.failure != nil {
		e.Failure = console.ErrorText(s.failure)
	}
	if s.cmd == nil {
		return e
	}
	if exit, err := s.cmd.WaitRoot(wait.Ended); err == nil {
		e.Exit = &exit
	}
	if r := s.cmd.Result(); r != nil { // or else its output is still stuck on its way to stderr
		e.EndedBy, e.Killed, e.Spared = r.EndedBy, r.Killed, r.Spared
	}
	return e
}
