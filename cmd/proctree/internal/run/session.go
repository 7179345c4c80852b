package run

import (
	"context"
	"errors"
	"os"
	"slices"
	"syscall"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/console"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/signals"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/supervise"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/terminal"
	"github.com/goproctree/go-proctree/proctree"
)

// A session carries out a request.
type session struct {
	*request
	out      console.Console
	terminal *terminal.Terminal // nil if we have none
	caught   <-chan os.Signal
	screen   *supervise.Screen // nil without --pty
	lines    supervise.Lines
	keys     *supervise.KeyListener // nil unless the tree shares our terminal
}

func newSession(r *request, out console.Console) *session {
	s := &session{request: r, out: out, terminal: terminal.Open()}
	s.caught = supervise.CatchSignals(s.terminal, r.forward)
	reapOrphans()
	supervise.ReserveThreads()
	return s
}

// run starts the services, sees the command to its end, and stops the services.
func (s *session) run(ctx context.Context, argv []string) (end outcome) {
	options := s.options
	if options.KeepLeftovers && options.Settle != 0 {
		options.Settle = max(options.Settle, supervise.MinSettle)
	}
	if s.out.Log.IsInfo() { // below that, the library would only repeat our words
		options.Logger = s.out.Log
	}
	undo, err := ChooseCgroup(&options, s.cgroupParent)
	if err != nil {
		return failedStart(err, &options)
	}
	defer undo()

	first, last := splitAfter(s.services)
	after, err := s.startAftermath(last)
	if err != nil {
		return failedStart(err, &options)
	}
	services := s.newServices(options)
	end.Signal, end.Err = s.untilInterrupt(ctx, services, func(ctx context.Context) error { return services.Start(ctx, first) })
	switch {
	case end.Signal != 0:
		end.Interrupted, end.Err = true, nil
	case end.Err == nil:
		end = s.runCommand(argv, options, services.Deaths())
	}
	_, err = s.untilInterrupt(ctx, services, services.Stop)
	if deaths := services.Deaths(); end.Err == nil && len(deaths) > 0 && !end.Interrupted && !end.TimedOut {
		end.Err = <-deaths // as the command ended, and perhaps the cause
	}
	end.Err, end.Services = errors.Join(end.Err, err), services.Results(first)
	if after != nil {
		_, err = s.untilInterrupt(ctx, services, func(ctx context.Context) error {
			ended, err := after.run(ctx)
			end.Services = append(end.Services, ended...)
			return err
		})
		end.Err = errors.Join(end.Err, err)
	}
	return end
}

func splitAfter(specs []serviceSpec) (others, after []serviceSpec) {
	for _, spec := range specs {
		if spec.Kind == kindAfter {
			after = append(after, spec)
		} else {
			others = append(others, spec)
		}
	}
	return others, after
}

// newServices holds and stops services as it does the command, but puts no
// limit on them.
func (s *session) newServices(o proctree.Options) *serviceGroup {
	return &serviceGroup{
		Options: proctree.Options{
			Drivers: o.Drivers, Require: o.Require, NoHelper: o.NoHelper, Logger: o.Logger,
			Grace: o.Grace, RootFirst: o.RootFirst, Keep: o.Keep, KeepNothing: o.KeepNothing,
		},
		Timeout: s.timeout, KeepContainers: s.keepContainer, log: serviceLog{out: os.Stderr},
	}
}

// untilInterrupt runs a step for the services. A signal that asks us to end
// cancels the step's context, and is returned.
func (s *session) untilInterrupt(ctx context.Context, services *serviceGroup, step func(context.Context) error) (interrupt syscall.Signal, err error) {
	if len(s.services) == 0 {
		return 0, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for done := wait.Go(func() { err = step(ctx) }); ; {
		select {
		case <-done:
			return interrupt, err
		case sig := <-s.caught:
			if signals.AsksToEnd(sig) && !slices.Contains(s.forward, sig) {
				signals.SkipEchoes(s.caught, sig)
				if interrupt != 0 {
					services.leaveCleanups()
				}
				interrupt = sig.(syscall.Signal)
				cancel()
			}
		}
	}
}

func (s *session) runCommand(argv []string, options proctree.Options, deaths <-chan error) outcome {
	if s.sharesTerminal() && !options.NoHelper {
		s.keys = supervise.ListenForKeys()
		defer s.keys.Close()
	}
	cmd, err := s.start(argv, options)
	if err != nil {
		return failedStart(err, &options)
	}
	plan := supervise.Plan{
		Timeout: s.timeout, Terminal: s.terminal, Signals: s.caught, Forward: s.forward, Abort: deaths, Console: s.out,
		Keys: s.keys, Screen: s.screen, Lines: s.lines,
	}
	if s.screen != nil {
		defer s.screen.Close()
	}
	end := outcome{Outcome: plan.Supervise(cmd)}
	if end.Result.Usage.MemoryCoverage == proctree.CoverageUnknown {
		end.MemoryCeiling = memoryCeiling(end.Result.ProcessState)
	}
	return end
}

// finishOutput waits for the last of --pty's output, but not for ever after a
// timeout, and returns why any was lost. From now on, an interrupt ends us even if
// nobody reads.
func (s *session) finishOutput(end outcome) error {
	cmdline.ExitIfStalled(s.caught, end.Interrupted)
	switch {
	case s.screen == nil:
		return nil
	case end.TimedOut:
		wait.AtMost(signals.StallTimeout, s.screen.Drained())
	default:
		<-s.screen.Drained()
	}
	return s.screen.Err()
}
