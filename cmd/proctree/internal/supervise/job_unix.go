//go:build unix

package supervise

import (
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// StartInTerminal starts a tree that can use our terminal. Each call of start
// must make a new Cmd, pass it to prepare, and start it.
//
// A tree that the kernel contains simply stays in our process group. Any other
// would lose its orphans there among the shell's processes, so it gets a group
// of its own, for which we play the shell's part: see [job].
func StartInTerminal(start func(prepare func(*proctree.Cmd)) error) error {
	err := start(func(cmd *proctree.Cmd) { cmd.Foreground, cmd.Require.Contained = true, true })
	if !errors.Is(err, driver.ErrUnavailable) {
		return err
	}
	// A shell ignores SIGTTIN within $(...). A tree that inherited that would
	// fail to read the terminal, instead of stopping for it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTTIN)
	return start(func(cmd *proctree.Cmd) {
		cmd.Foreground, cmd.SysProcAttr = true, &syscall.SysProcAttr{Setpgid: true}
	})
}

// A job is a tree's own process group in our terminal's session.
//
// The terminal stays with our group, so that a pipeline's other commands and the
// script around us keep it, and we pass its signals on. A member that needs the
// terminal is stopped by the kernel; the tree is then given the terminal, until
// it stops or ends or someone in our group needs it.
type job struct {
	group       int           // 0 if the tree has no such group
	checks      chan struct{} // receives when a member may have stopped
	hasTerminal bool          // we gave it, and have not taken it back
}

func newJob(cmd *proctree.Cmd) job {
	if cmd.SysProcAttr == nil || !cmd.SysProcAttr.Setpgid {
		return job{}
	}
	checks, children := make(chan struct{}), make(chan os.Signal, 1)
	signal.Notify(children, syscall.SIGCHLD)
	go func() {
		defer signal.Stop(children)
		for {
			select {
			case checks <- struct{}{}:
			case <-cmd.Done():
				return
			}
			select {
			case <-children:
			case <-time.After(jobInterval):
			}
		}
	}()
	return job{group: cmd.Pid(), checks: checks}
}

// checkJob answers a stop in the tree as a shell would.
func (s *supervisor) checkJob() {
	sig := s.rootStopSignal()
	blocked := sig == syscall.SIGTTIN || sig == syscall.SIGTTOU
	switch {
	case s.Terminal.Holder() == s.job.group:
		if blocked || sig != 0 && !canStop() {
			s.signalJob(syscall.SIGCONT)
		} else if sig != 0 {
			signalOwnGroup(syscall.SIGTSTP) // the Ctrl-Z that it missed, which suspends us too
		}
	case !s.Terminal.Foreground():
		if blocked {
			signalOwnGroup(sig) // a background job stops as a whole
		}
	case blocked || s.childBlocked():
		s.job.hasTerminal = s.Terminal.Give(s.job.group) == nil
		s.signalJob(syscall.SIGCONT)
	}
}

// rootStopSignal returns what has newly stopped the root, or 0.
func (s *supervisor) rootStopSignal() syscall.Signal {
	// Wait4 would also reap, and an exit is the library's to collect. Only a kill
	// that lands between these two calls can lose the root's status.
	if root, err := proctable.System.Lookup(s.job.group); err != nil || !root.Stopped || root.Dead {
		return 0
	}
	var status syscall.WaitStatus
	if pid, _ := syscall.Wait4(s.job.group, &status, syscall.WUNTRACED|syscall.WNOHANG, nil); pid <= 0 {
		return 0
	}
	return syscall.Signal(status >> 8 & 0xff) // StopSignal denies a SIGSTOP on the BSDs
}

// childBlocked reports whether a member seems to have stopped for the terminal
// under a root that ignores such signals, or that suspends its own tree for them.
// Only a parent learns why a process stopped.
func (s *supervisor) childBlocked() bool {
	stopped := slices.DeleteFunc(s.members(), func(e proctable.Entry) bool { return !e.Stopped })
	isRoot := func(e proctable.Entry) bool { return e.Pid == s.job.group }
	if slices.ContainsFunc(stopped, isRoot) {
		return len(stopped) > 1
	}
	return slices.ContainsFunc(stopped, func(e proctable.Entry) bool { return e.Group == s.job.group })
}

// shareWithJob makes up for the tree's being outside our group, which has got sig
// from the terminal. It reports whether sig is still to be acted on.
func (s *supervisor) shareWithJob(sig syscall.Signal) bool {
	switch {
	case s.job.group == 0:
	case (sig == syscall.SIGTTIN || sig == syscall.SIGTTOU) && s.job.hasTerminal:
		s.takeTerminalBack() // for a pipeline's neighbour, such as a pager
		signalOwnGroup(syscall.SIGCONT)
		return false
	case !stopsJob(sig) || canStop():
		s.signalJob(sig)
	}
	return true
}

// continueJob passes on the SIGCONT of a shell's fg or bg. A tree that holds the
// terminal has run since then, and any stop of its is a later one.
func (s *supervisor) continueJob() {
	if s.job.group != 0 && s.Terminal.Holder() != s.job.group && slices.ContainsFunc(s.jobMembers(), isStopped) {
		s.signalJob(syscall.SIGCONT)
	}
}

// endJob takes the terminal back once the root has exited.
func (s *supervisor) endJob(exit proctree.Exit) {
	if s.job.hasTerminal && exit.Signal == syscall.SIGINT && !s.end.Interrupted && !s.stopping {
		s.end.Interrupted, s.end.TreeTookInterrupt = true, true
		s.callOff = s.cmd.BeginGrace()
	}
	s.takeTerminalBack()
	s.job.checks = nil
}

func (s *supervisor) takeTerminalBack() {
	if s.job.hasTerminal && s.Terminal.Holder() == s.job.group {
		s.Terminal.TakeBack()
	}
	s.job.hasTerminal = false
}

func (s *supervisor) signalJob(sig syscall.Signal) {
	for _, member := range s.jobMembers() {
		_ = proctable.System.Signal(member.ID, sig) // it may have just exited
	}
}

// signalOwnGroup does for our job what the terminal would have done, had the
// tree been part of it.
func signalOwnGroup(sig syscall.Signal) { _ = syscall.Kill(0, sig) }
