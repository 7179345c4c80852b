//go:build unix

package helper

import (
	"errors"
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/marker"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// A Lead asks a leader to start its program, and is answered with a [Launched].
type Lead struct {
	Path      string
	Args, Env []string  // without the marker, which the backend gives to the leader
	Files     []uintptr // the leader's own descriptors, or Closed
}

func (l *Lead) fields(c *codec) {
	text(c, &l.Path)
	list(c, &l.Args, text)
	list(c, &l.Env, text)
	list(c, &l.Files, number)
}

// tty is a leader's descriptor for its terminal.
const tty = 1

// runLeader leads the session of a terminal, and runs one program in the
// foreground there. When a session's leader exits, the kernel hangs up on the foreground job. So
// this one first takes the terminal back, as a shell does, and then exits as its program did.
func runLeader(host rawfile.FD) {
	prepare(Leader)
	ReserveThreads(idleThreads)
	var lead Lead
	if Send(host, &Hello{}) != nil || Receive(host, &lead) != nil {
		return
	}
	if tokens, marked := syscall.Getenv(marker.Variable); marked {
		lead.Env = append(lead.Env, marker.Variable+"="+tokens)
	}
	pid, err := syscall.ForkExec(lead.Path, lead.Args, &syscall.ProcAttr{
		Env: lead.Env, Files: lead.Files, Sys: &syscall.SysProcAttr{Foreground: true, Ctty: tty},
	})
	program, _ := proctable.System.Lookup(pid) // without its start time, it cannot be signalled alone
	_ = Send(host, &Launched{Root: proctable.ID{Pid: pid, Start: program.Start}, Errno: errnoOf(err)})
	if err != nil {
		return
	}
	for _, fd := range lead.Files {
		if fd != tty && fd != Closed {
			rawfile.FD(fd).Close()
		}
	}
	detach(tty)

	status := awaitProgram(pid)
	giveTerminal(syscall.Getpid())
	if status.Signaled() {
		dieOf(status.Signal())
		syscall.Exit(128 + int(status.Signal()))
	}
	syscall.Exit(status.ExitStatus())
}

// giveTerminal puts a group in the foreground. Only a process that blocks SIGTTOU may do that. A
// forked child does, and its exec then fails.
func giveTerminal(group int) {
	_, _ = syscall.ForkExec("", []string{""}, &syscall.ProcAttr{Sys: &syscall.SysProcAttr{Foreground: true, Pgid: group, Ctty: tty}})
}

// awaitProgram answers a stop by the terminal, as after Ctrl-Z, with what "fg" would do: there is no shell to type that in.
func awaitProgram(pid int) (status syscall.WaitStatus) {
	for {
		_, err := syscall.Wait4(pid, &status, syscall.WUNTRACED, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			syscall.Exit(exitDeclined)
		case status.Exited(), status.Signaled():
			return status
		case !status.Continued() && status.StopSignal() != syscall.SIGSTOP:
			giveTerminal(pid)
			_ = proctable.System.SignalGroup(pid, syscall.SIGCONT)
		}
	}
}
