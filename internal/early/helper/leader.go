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

// runLeader leads the session of the terminal that is its stdout, and runs one program in the
// foreground there. When a session's leader exits, the kernel hangs up on the foreground job. So
// this one first takes the terminal back, as a shell does, and then exits as its program did.
func runLeader(host rawfile.FD) {
	const tty = 1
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
	// Only a process that blocks SIGTTOU may take the terminal. A forked child does, and its exec then fails.
	_, _ = syscall.ForkExec("", []string{""}, &syscall.ProcAttr{Sys: &syscall.SysProcAttr{Foreground: true, Pgid: syscall.Getpid(), Ctty: tty}})
	if status.Signaled() {
		dieOf(status.Signal())
		syscall.Exit(128 + int(status.Signal()))
	}
	syscall.Exit(status.ExitStatus())
}

// awaitProgram undoes a Ctrl-Z, since no shell is there to continue the job.
func awaitProgram(pid int) (status syscall.WaitStatus) {
	for {
		_, err := syscall.Wait4(pid, &status, syscall.WUNTRACED, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			syscall.Exit(exitDeclined)
		case status.Exited(), status.Signaled():
			return status
		case status.StopSignal() == syscall.SIGTSTP:
			_ = proctable.System.SignalGroup(pid, syscall.SIGCONT)
		}
	}
}
