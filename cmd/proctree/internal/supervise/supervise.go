package supervise

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/console"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/signals"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/internal/terminal"
	"github.com/goproctree/go-proctree/proctree"
)

// A Plan says how a tree is supervised.
type Plan struct {
	Timeout  time.Duration      // 0 is none
	Terminal *terminal.Terminal // ours, or nil
	Signals  <-chan os.Signal   // from [CatchSignals]
	Keys     *KeyListener       // nil unless the tree shares our terminal
	Forward  []os.Signal        // go to the root, and begin no grace
	Abort    <-chan error       // a failure elsewhere, which stops the tree
	Screen   *Screen            // nil unless the tree has a terminal of its own
	Lines    Lines
	Console  console.Console
}

// An Outcome is how a tree ended.
type Outcome struct {
	Result    *proctree.Result
	Err       error // our own failure, never the root's
	TimedOut  bool
	AtTimeout []proctree.Process

	Interrupted bool
}

// A supervisor carries out a Plan. All its methods run on one goroutine.
type supervisor struct {
	Plan
	cmd *proctree.Cmd

	timeout    countdown
	callOff    func()           // ends the grace that an interrupt began; nil if there is none
	prompt     <-chan time.Time // ticks during a grace that a key began, which a REPL can call off
	lastKey    time.Time        // of the latest typed interrupt
	keyInGrace bool             // an interrupt was typed, and the grace has not been called off

	stopping   bool // Cmd.Stop or Cmd.Kill was called, and may not have begun yet
	rootExited bool
	end        Outcome
}

// Supervise returns when the started tree is over.
func (p Plan) Supervise(cmd *proctree.Cmd) Outcome {
	s := &supervisor{Plan: p, cmd: cmd}
	exited := wait.Go(func() { _, _ = cmd.WaitRoot(context.Background()) }) // Wait repeats the error
	if s.Timeout > 0 {
		s.timeout.start(s.Timeout)
	}
	for {
		select {
		case <-cmd.Done():
			if !s.rootExited {
				s.onRootExit()
			}
			return s.conclude()
		case <-exited:
			exited = nil
			s.onRootExit()
		case <-s.timeout.expired():
			s.onTimeout()
		case <-s.prompt:
			s.checkPrompt()
		case err := <-s.Abort:
			s.onAbort(err)
		case sig := <-s.Signals:
			s.onSignal(sig.(syscall.Signal))
		}
	}
}

func (s *supervisor) conclude() Outcome {
	err := s.cmd.Wait()
	s.end.Result = s.cmd.Result()
	if s.Screen != nil && s.Screen.attended && s.end.Result.Exit.Signal == syscall.SIGINT {
		s.end.Interrupted = true // the key was only a byte to us
	}
	if idle, ok := errors.AsType[*proctree.IdleError](err); ok {
		s.timedOut(fmt.Sprintf("no output for %v; stopped the tree", idle.Timeout), idle.Members)
	}
	// Kill only repeats why the tree was not ended, which Wait mixes with the root's exit.
	if failure := s.cmd.Kill(); failure != nil {
		s.end.Err = errors.Join(s.end.Err, failure)
		return s.end
	}
	switch err.(type) { //nolint:errorlint // a wrapped one comes with another failure
	case nil, *proctree.ExitError, *proctree.IdleError:
	default:
		// A reader of our output that has gone is the root's affair.
		if !errors.Is(err, syscall.EPIPE) {
			s.end.Err = errors.Join(s.end.Err, err)
		}
	}
	return s.end
}

func (s *supervisor) onRootExit() {
	s.rootExited, s.prompt = true, nil
	s.timeout.cancel()
	if !s.end.Interrupted {
		s.catchUpWithKey()
	}
}

func (s *supervisor) onAbort(err error) {
	if !s.ending() && !s.rootExited {
		s.end.Err = err
		s.stop()
	}
}

func (s *supervisor) onTimeout() {
	s.timeout.cancel()
	if s.ending() {
		return
	}
	members, _ := s.cmd.Members() // the timeout stands even if they cannot be listed
	s.timedOut(fmt.Sprintf("timed out after %v; stopping the tree", s.Timeout), members)
	s.stop()
}

// timedOut records a timeout, and shows who was alive at it.
func (s *supervisor) timedOut(message string, members []proctree.Process) {
	s.end.TimedOut, s.end.AtTimeout = true, members
	wait.Run(printTimeout, func() {
		s.Console.Noting(console.Failure).Say(hclog.Error, message, console.Tree(members, time.Now()), "members", console.Processes(members))
	})
}

// onRequest handles a signal that would end us if it were not caught. If it is
// typed, the members in the terminal's job have it already.
func (s *supervisor) onRequest(sig syscall.Signal, typed bool) {
	switch {
	case slices.Contains(s.Forward, os.Signal(sig)):
		if !typed {
			_ = s.cmd.SignalRoot(sig) // it may have just exited
		}
	case typed:
		s.onKey()
	case !s.isCopyOfKey(sig):
		others := signals.SkipEchoes(s.Signals, sig)
		s.onSent(sig)
		for _, other := range others {
			s.onSignal(other.(syscall.Signal))
		}
	}
}

// isCopyOfKey reports whether a sent signal may only repeat a key: a wrapper such as
// npm passes on the key that it too got, and may be slow about it.
func (s *supervisor) isCopyOfKey(sig syscall.Signal) bool {
	return IsKeySignal(sig) && (s.keyInGrace || time.Since(s.lastKey) < keyCopyWindow)
}

// IsKeySignal reports whether sig is that of Ctrl-C or Ctrl-\.
func IsKeySignal(sig syscall.Signal) bool { return sig == syscall.SIGINT || sig == syscall.SIGQUIT }

// onKey begins the grace, or cuts it short.
func (s *supervisor) onKey() {
	s.lastKey = time.Now()
	s.checkPrompt()
	switch {
	case s.inGrace():
		s.killIfAskedTwice()
	case s.Terminal.Interactive():
		return
	default:
		s.callOff = s.cmd.BeginGrace()
		if !s.rootExited {
			s.prompt = time.Tick(promptInterval)
		}
	}
	s.end.Interrupted, s.keyInGrace = true, true
}

// onSent passes sig on and begins the grace, or cuts it short.
func (s *supervisor) onSent(sig syscall.Signal) {
	s.checkPrompt()
	switch {
	case s.inGrace() && sig == syscall.SIGHUP:
		// One hangup can arrive twice: from the shell and from the kernel.
	case s.inGrace():
		s.killIfAskedTwice()
	case sig == cmp.Or[os.Signal](s.cmd.StopSignal, syscall.SIGTERM):
		s.stop()
	default:
		s.askWith(sig)
	}
	s.end.Interrupted = true
}

// killIfAskedTwice leaves alone a grace that is our own, as after a timeout, at the
// first interrupt.
func (s *supervisor) killIfAskedTwice() {
	if s.end.Interrupted {
		engine.Of(s.cmd).LeaveCleanup() // before the kill, whose own clean-up is still waited for
		s.kill()
	}
}

// askWith passes sig on as the request to exit.
func (s *supervisor) askWith(sig syscall.Signal) {
	send := s.signalInOrder
	if s.cmd.RootFirst {
		send = s.cmd.SignalRoot
	}
	s.callOff = s.cmd.BeginGrace()
	if err := send(sig); errors.Is(err, errors.ErrUnsupported) || errors.Is(err, os.ErrProcessDone) {
		s.stop()
	}
}

// checkPrompt calls off a grace if the key only interrupted a REPL's statement,
// during which the terminal is in its ordinary mode.
func (s *supervisor) checkPrompt() {
	if s.prompt != nil && s.Terminal.Interactive() {
		s.callOff()
		s.callOff, s.prompt, s.end.Interrupted, s.keyInGrace = nil, nil, false, false
	}
}

func (s *supervisor) inGrace() bool { return s.stopping || s.cmd.InGrace() }

// ending reports whether the tree is in a grace that nothing will call off.
func (s *supervisor) ending() bool { return s.inGrace() && s.prompt == nil }

// Wait reports whatever goes wrong in stop and kill.

func (s *supervisor) stop() {
	s.stopping, s.prompt = true, nil
	go func() { _ = s.cmd.Stop(context.Background()) }()
}

func (s *supervisor) kill() {
	s.stopping, s.prompt = true, nil
	go func() { _ = s.cmd.Kill() }()
}
