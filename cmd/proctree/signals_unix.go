//go:build unix

package main

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/tty"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/proctree"
)

const (
	// restorePatience is how long members get to put the terminal in order and
	// stop by themselves, before they are suspended.
	restorePatience = 500 * time.Millisecond
	restoreCheck    = 5 * time.Millisecond

	suspendPatience = 2 * time.Second
)

// catchSignals takes the signals that a supervisor handles, except those that we
// were started with ignored: left alone, they stay ignored in the tree.
func catchSignals(terminal *tty.Terminal) <-chan os.Signal {
	wanted := []syscall.Signal{
		syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT,
		syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGWINCH,
		syscall.SIGTSTP, syscall.SIGCONT,
		syscall.SIGPIPE, // or a closed stderr would end us before the tree
	}
	if terminal != nil {
		wanted = append(wanted, syscall.SIGTTIN)
		// If our own writes can raise SIGTTOU, catching it would retry them for ever.
		if !terminal.StopsWriters() {
			wanted = append(wanted, syscall.SIGTTOU)
		}
	}
	signals := make(chan os.Signal, 4*len(wanted))
	for _, sig := range slices.DeleteFunc(wanted, tty.Ignored) {
		signal.Notify(signals, sig)
		if terminal != nil {
			tty.RecordSenders(sig)
		}
	}
	return signals
}

func (s *supervisor) onSignal(sig syscall.Signal) {
	switch sig {
	case syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT:
		s.onInterrupt(sig)
	case syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGWINCH:
		s.forward(sig)
	case syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU:
		s.suspend(sig)
	}
}

// forward passes sig to the tree, unless the terminal already has.
func (s *supervisor) forward(sig syscall.Signal) {
	if !s.terminal.Sent(sig) {
		_ = s.cmd.Signal(sig) // the tree may have just ended
	}
}

// suspend stops the tree and then this process, and returns when both run again.
func (s *supervisor) suspend(sig syscall.Signal) {
	if !tty.InJob() {
		return // nobody could continue us, so the kernel too would discard sig
	}
	resumeTimeout, resumeGrace := s.timeout.pause(), s.grace.pause()
	if s.cmd.Foreground {
		s.forward(sig)
	}
	arrived := s.awaitStoppedJob()
	if !slices.Contains(arrived, syscall.SIGCONT) {
		ctx, cancel := context.WithTimeout(context.Background(), suspendPatience)
		err := s.cmd.Suspend(ctx)
		cancel()
		if err != nil {
			s.out.log.Info("could not suspend the whole tree", "error", err)
		}
		// If our parent shares the job, the shell has already seen it stop, and
		// may have continued it.
		if arrived = s.takeSignals(arrived); !slices.Contains(arrived, syscall.SIGCONT) {
			tty.StopSelf(sig)
		}
		_ = s.cmd.Resume() // the tree may have ended meanwhile
	}
	// Members that stopped by themselves need this if only we were continued.
	if s.cmd.Foreground && len(s.jobMembers(true)) > 0 {
		_ = s.cmd.Signal(syscall.SIGCONT)
	}
	resumeTimeout()
	resumeGrace()

	for _, other := range arrived {
		s.onSignal(other)
	}
}

// pause holds a running countdown until resume is called.
func (c *countdown) pause() (resume func()) {
	if !c.running() {
		return func() {}
	}
	left := c.left - time.Since(c.began)
	c.cancel()
	return func() { c.start(left) }
}

// awaitStoppedJob gives the members in our process group time to stop, which a
// full-screen program does once it has restored the terminal. It returns the
// signals that arrived meanwhile.
func (s *supervisor) awaitStoppedJob() (arrived []syscall.Signal) {
	for deadline := time.Now().Add(restorePatience); time.Now().Before(deadline); time.Sleep(restoreCheck) {
		arrived = s.takeSignals(arrived)
		if slices.Contains(arrived, syscall.SIGCONT) || len(s.jobMembers(false)) == 0 {
			break
		}
	}
	return arrived
}

// takeSignals appends the signals that are waiting, but for more requests to
// stop. As in the kernel, those cancel an earlier SIGCONT.
func (s *supervisor) takeSignals(arrived []syscall.Signal) []syscall.Signal {
	for len(s.signals) > 0 {
		sig := (<-s.signals).(syscall.Signal)
		if sig == syscall.SIGTSTP || sig == syscall.SIGTTIN || sig == syscall.SIGTTOU {
			arrived = slices.DeleteFunc(arrived, func(old syscall.Signal) bool { return old == syscall.SIGCONT })
			continue
		}
		arrived = append(arrived, sig)
	}
	return arrived
}

// jobMembers returns the members in our process group that are stopped, or those
// that are not.
func (s *supervisor) jobMembers(stopped bool) []proctree.Process {
	members, _ := s.cmd.Members() // those we cannot list, we cannot wait for
	group, _ := syscall.Getpgid(0)
	return slices.DeleteFunc(members, func(p proctree.Process) bool {
		entry, err := proctable.System.Lookup(p.Pid)
		return err != nil || entry.Group != group || entry.Stopped != stopped
	})
}

// shareInterruption ends this process with SIGINT if a Ctrl-C ended the root.
// A shell shows 130 either way, but only this makes it leave a loop or script.
func shareInterruption(terminal *tty.Terminal, exit proctree.Exit) {
	if exit.Signal != syscall.SIGINT || !terminal.Sent(syscall.SIGINT) || tty.LeadsSession() {
		return
	}
	signal.Reset(syscall.SIGINT)
	if syscall.Kill(os.Getpid(), syscall.SIGINT) == nil {
		time.Sleep(time.Second) // for another thread to take the signal
	}
}
