package helper

import (
	"errors"
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// runReaper starts the root and reaps the tree until it is empty. It signals
// nothing until the host dies or asks it to.
func runReaper(host rawfile.FD) {
	prepare(Reaper)
	var launch Launch
	if Send(host, &Hello{}) != nil || Receive(host, &launch) != nil {
		return
	}
	launched := startRoot(&launch)
	_ = Send(host, &launched) // a dead host is noticed below
	if launched.Errno != 0 {
		return
	}
	_, _ = syscall.Setsid() // leaves the host's job, if it had to start there
	detach(host)

	tree := &track.Tree{Table: proctable.System, Root: launched.Root}
	go func() {
		// The host says no more, unless it wants help with a kill.
		ladder := launch.Ladder
		_ = Receive(host, &ladder)
		endOwnTree(tree, ladder)
		syscall.Exit(0)
	}()

	var reaped Reaped
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WALL, nil)
		switch {
		case errors.Is(err, syscall.ECHILD):
			report(host, &reaped)
			return
		case pid == launched.Root.Pid && !status.Stopped():
			reaped.Status, launched.Root.Pid = status, 0
			tree.RootReaped()
			report(host, &reaped)
		}
	}
}

// endOwnTree runs the ladder. The process exits sooner if the last member is
// reaped sooner.
func endOwnTree(tree *track.Tree, ladder Ladder) {
	self, _ := proctable.System.Lookup(syscall.Getpid())
	tree.Reaper = self.ID
	endAll([]victim{&trackedVictim{ladder: ladder, tree: tree, reaping: true}})
}

func report(host rawfile.FD, reaped *Reaped) {
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage) == nil {
		reaped.CPU, reaped.Resident = usage.Utime.Nano()+usage.Stime.Nano(), proctable.ChildPeak(&usage)
	}
	_ = Send(host, reaped)
}

func startRoot(launch *Launch) Launched {
	const setChildSubreaper = 36
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, setChildSubreaper, 1, 0); errno != 0 {
		return Launched{Errno: errno, Declined: true}
	}
	start := forkExec
	if len(launch.Ignored) > 0 {
		start = forkExecIgnoring
	}
	launched := start(launch)
	if entry, err := proctable.System.Lookup(launched.Root.Pid); err == nil {
		launched.Root = entry.ID
	}
	return launched
}

func forkExec(l *Launch) Launched {
	pid, err := syscall.ForkExec(l.Path, l.Args, &syscall.ProcAttr{Dir: l.Dir, Env: l.Env, Files: l.Files, Sys: &l.Attr})
	return Launched{Root: proctable.ID{Pid: pid}, Errno: errnoOf(err)}
}

func errnoOf(err error) syscall.Errno {
	errno, ok := errors.AsType[syscall.Errno](err)
	if !ok && err != nil {
		return syscall.EINVAL
	}
	return errno
}
