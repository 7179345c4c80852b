package helper

import (
	"errors"
	"syscall"
	"time"
	"unsafe"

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
	parting := parting{host: findHost()}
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
	launch.Keep.Root = launched.Root.Pid
	tree := &members.Tree{Table: proctable.Below(self.ID), Root: launched.Root, Reaper: self.ID, Sieve: known.Sieve{Keep: launch.Keep}}
	r := reaper{host: host, parting: parting, tree: tree, rootReported: make(chan struct{})}
	r.run(launch.Ladder)
}

// A reaper is the helper's state once the root has started.
type reaper struct {
	host    rawfile.FD
	parting parting
	tree    *members.Tree

	rootReported chan struct{}
	reaped       Reaped // fixed once rootReported is closed
}

func (r *reaper) run(ladder Ladder) {
	detach(r.host)
	go func() {
		endTrees(r.orders(ladder), func(*Watch) heldTree { return newScannedTree(r.tree) }, r.leaveSpared)
		syscall.Exit(0) // a member does not die, or is spared
	}()
	var status syscall.WaitStatus
	var usage syscall.Rusage
	for {
		pid, err := 0, error(nil)
		if status.Signaled() {
			pid, err = reapInCrowd(&status, &usage)
		}
		if pid == 0 {
			pid, err = syscall.Wait4(-1, &status, syscall.WALL, &usage)
		}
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
func (r *reaper) leaveSpared(int) {
	<-r.rootReported
	r.report()
	syscall.Exit(0)
}

// reapInCrowd is wait4 for when a signal may be ending many members. It lets their
// deaths pile up for a moment, since waking for each takes time from the rest. It
// returns 0 if none came.
func reapInCrowd(status *syscall.WaitStatus, usage *syscall.Rusage) (pid int, err error) {
	if pid, err = syscall.Wait4(-1, status, syscall.WALL|syscall.WNOHANG, usage); pid != 0 {
		return pid, err
	}
	// A raw call, or the runtime would wake other threads meanwhile.
	nap := syscall.NsecToTimespec(int64(500 * time.Microsecond))
	_, _, _ = syscall.RawSyscall(syscall.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&nap)), 0, 0)
	return syscall.Wait4(-1, status, syscall.WALL|syscall.WNOHANG, usage)
}

func (r *reaper) report() {
	var all syscall.Rusage
	reaped := r.reaped
	if syscall.Getrusage(syscall.RUSAGE_CHILDREN, &all) == nil {
		reaped.CPU, reaped.Resident = time.Duration(all.Utime.Nano()+all.Stime.Nano()), proctable.ChildPeak(&all)
	}
	_ = Send(r.host, &reaped)
}

// orders passes on the host's orders, and then its death.
func (r *reaper) orders(ladder Ladder) source {
	in, u := inbox{host: r.host, process: r.parting.host}, update{Watch: Watch{Root: r.tree.Root, Ladder: ladder}}
	return func(limit time.Duration) (news []update, hostDead bool) {
		if in.receive(limit, func(frame []byte) {
			if u.Order = (Order{}); decode(frame, &u.Order) == nil {
				news = append(news, u)
			}
		}) {
			return news, false
		}
		if news = r.parting.begin([]update{u}); len(r.parting.kept) > 0 {
			news, _ = r.parting.finish(forever)
		}
		if len(news) == 0 || !news[0].hostDead {
			syscall.Exit(0) // which lets the members go, and sends the root its Pdeathsig
		}
		if ladder.DeathSignal != 0 {
			_ = proctable.System.Signal(r.tree.Root, ladder.DeathSignal)
		}
		return news, true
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

func errnoOf(err error) syscall.Errno {
	errno, ok := errors.AsType[syscall.Errno](err)
	if !ok && err != nil {
		return syscall.EINVAL
	}
	return errno
}
