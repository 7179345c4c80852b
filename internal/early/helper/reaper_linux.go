package helper

import (
	"errors"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/early/known"
	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
	"github.com/goproctree/go-proctree/internal/early/wait"
)

// runReaper starts the root, and reaps the tree until it is empty. It
// signals nothing until the host dies or asks it to.
func runReaper(host rawfile.FD) {
	prepare(Reaper)
	ReserveThreads(idleThreads + 1) // and one that listens to the host
	process := findHost()
	var launch Launch
	if Send(host, &Hello{}) != nil || Receive(host, &launch) != nil {
		return
	}
	launched := startOutsideJob(&launch)
	_ = Send(host, &launched) // a dead host is noticed later
	if launched.Errno != 0 {
		return
	}
	self, _ := proctable.System.Lookup(syscall.Getpid())
	w := &launch.Watch
	w.Root, w.Policy.Keep.Root = launched.Root, launched.Root.Pid
	tree := &members.Tree{Table: proctable.Below(self.ID), Root: launched.Root, Reaper: self.ID, Sieve: known.Sieve{Keep: w.Policy.Keep}}
	r := reaper{host: host, tree: tree, rootReported: make(chan struct{})}
	k := newKeeper(host, process, func(*Watch) heldTree { return newScannedTree(tree) }, r.leaveSpared)
	k.obey(Append(nil, w)[numberSize:])
	k.bereaved = sendDeathSignal
	detach(host)
	go func() {
		k.run()
		syscall.Exit(0) // a member does not die, or is spared; or all are let go, and the root gets its Pdeathsig
	}()
	r.reap()
}

// A reaper is the helper's state once the root has started.
type reaper struct {
	host rawfile.FD
	tree *members.Tree

	rootReported chan struct{}
	reaped       Reaped // fixed once rootReported is closed
}

// reap returns when the tree is empty.
func (r *reaper) reap() {
	var status syscall.WaitStatus
	var usage syscall.Rusage
	for {
		pid, err := syscall.Wait4(-1, &status, syscall.WALL, &usage)
		switch {
		case errors.Is(err, syscall.ECHILD):
			r.report()
			return
		case pid == r.tree.Root.Pid && !wait.Closed(r.rootReported) && !status.Stopped():
			r.reaped.Status, r.reaped.Usage = status, usage
			r.tree.RootReaped()
			r.report()
			close(r.rootReported)
		}
	}
}

// leaveSpared tells the host that no member is left, although wait4 would go on waiting.
func (r *reaper) leaveSpared(Ended) {
	<-r.rootReported
	r.report()
	syscall.Exit(0)
}

func (r *reaper) report() {
	var all syscall.Rusage
	reaped := r.reaped
	if syscall.Getrusage(syscall.RUSAGE_CHILDREN, &all) == nil {
		reaped.CPU, reaped.Resident = time.Duration(all.Utime.Nano()+all.Stime.Nano()), proctable.ChildPeak(&all)
	}
	_ = Send(r.host, &reaped)
}

// sendDeathSignal does for the host what the kernel would do only for the root's own parent.
func sendDeathSignal(w *Watch) {
	if sig := w.Policy.DeathSignal; sig != 0 {
		_ = proctable.System.Signal(w.Root, sig)
	}
}

// startOutsideJob starts the root. A reaper that had to start in the host's group leaves
// that first, or a kill of the group would take it and spare the root's daemons.
func startOutsideJob(launch *Launch) Launched {
	attr, job := &launch.Attr, syscall.Getpgrp()
	switch {
	case attr.Setsid: // and so was the reaper
		return startRoot(launch)
	case attr.Setpgid: // the root needs a parent in its session, or the kernel would not let it stop
		_ = syscall.Setpgid(0, 0)
		return startRoot(launch)
	case job != 0: // or else it has no number in this pid namespace
		_ = syscall.Setpgid(0, 0)
		attr.Setpgid, attr.Pgid = true, job
	}
	launched := startRoot(launch)
	// A parent in another group of its session would keep the job from being orphaned.
	if job != 0 {
		_ = syscall.Setpgid(0, job) // a group's leader cannot start a session
	}
	_, _ = syscall.Setsid()
	return launched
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
