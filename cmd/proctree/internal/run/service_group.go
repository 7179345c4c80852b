package run

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/goproctree/go-proctree/container"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/proctree"
)

// A serviceGroup is the services and steps of one run. A service's end is told of once, by
// whichever of Start, Deaths and Stop has it in hand.
type serviceGroup struct {
	Options        proctree.Options
	Timeout        time.Duration // for each step, and for each service to get ready; 0 if none was given
	KeepContainers bool

	log     serviceLog
	running []*service
	deaths  chan error
	judging sync.Mutex // held to change running or judged, and to post a death
}

// Start starts each service when the one before it is ready, or has succeeded if it is a step.
// Call Stop even if it fails.
func (g *serviceGroup) Start(ctx context.Context, specs []serviceSpec) error {
	g.deaths = make(chan error, len(specs))
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer g.log.endLine()
	for _, spec := range specs {
		s := &service{serviceSpec: spec}
		err := g.launch(spec.Line, func(cmd *proctree.Cmd) error { return s.start(cmd, &g.log) })
		g.judging.Lock()
		g.running = append(g.running, s)
		g.judging.Unlock()
		if err == nil {
			err = s.awaitReady(ctx, g.Timeout)
		}
		if err != nil || spec.Kind != kindWith {
			s.judged = true
		}
		if err != nil {
			return s.blame(err)
		}
		if spec.Kind == kindWith {
			go g.watch(s, cancel)
		}
	}
	return nil
}

func (g *serviceGroup) watch(s *service, abort func(error)) {
	death := s.awaitDeath()
	g.judging.Lock()
	defer g.judging.Unlock()
	if !s.judged {
		s.judged, death = true, s.blame(death)
		g.deaths <- death
		abort(death)
	}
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
		if s.cmd != nil {
			engine.Of(s.cmd).LeaveCleanup()
		}
	}
}

// Deaths receives an error for each service that ends before Stop, and none after that.
func (g *serviceGroup) Deaths() <-chan error { return g.deaths }

// Stop stops the services and what the steps have left, last first, and fails if a service crashed
// meanwhile. The end of ctx cuts their graces short.
func (g *serviceGroup) Stop(ctx context.Context) (err error) {
	defer g.log.endLine()
	unjudged := map[*service]bool{}
	g.judging.Lock()
	for _, s := range g.running {
		unjudged[s], s.judged = !s.judged, true
	}
	g.judging.Unlock()
	for _, s := range slices.Backward(g.running) {
		if s.cmd == nil {
			continue
		}
		_ = wait.Sleep(ctx, time.Until(s.settled)) // if ctx ends, Stop kills
		if failure := s.cmd.Stop(ctx); failure != nil {
			err = errors.Join(err, s.blame(failure))
		}
		if exit, _ := s.cmd.WaitRoot(wait.Ended); unjudged[s] && s.crashed(exit) {
			err = errors.Join(err, s.blame(s.death("when the run was over it ended with "+exit.String())))
		}
	}
	return err
}

// Results returns what became of each of specs, which were given to Start. Call it after Stop.
func (g *serviceGroup) Results(specs []serviceSpec) []endedService {
	ended := make([]endedService, len(specs))
	for i, spec := range specs {
		if ended[i].serviceSpec = spec; i < len(g.running) {
			ended[i] = g.running[i].ended()
		}
	}
	return ended
}
