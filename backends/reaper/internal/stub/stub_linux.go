package stub

import (
	"fmt"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// Patience is the longest that a stub stands in for the reaper. Tests lengthen it.
var Patience = 20 * time.Millisecond

// socketSlot is where the stub, and the reaper after it, keep the socket.
const socketSlot = 3

// A Plan is what a stub is to do.
type Plan struct {
	// Launch has the host's own descriptors as Files.
	*helper.Launch

	OpenFiles *syscall.Rlimit // the root's
	Birth     *helper.Birth   // the tree's entry in the guard's ledger
}

// Honours reports whether a stub can give a root the attributes a, if a reaper can.
func Honours(a *syscall.SysProcAttr) bool {
	return a.Chroot == "" && a.Credential == nil && len(a.AmbientCaps) == 0 && !a.Setctty && !a.Noctty
}

// A Stub is a running stub, and the memory that it runs on. Keep it reachable
// until its socket has closed or the reaper has spoken there.
type Stub struct {
	Pid    int
	Socket rawfile.FD // the host's end, for the caller to close

	script
	socket   int // the stub's end
	birth    *helper.Birth
	root     *int // what cloning the root returned
	setup    int  // negative if a step of the root's failed
	ended    int  // not 0 once no child is left, and all is filled
	all      syscall.Rusage
	handover helper.Handover
}

// A sigset has a bit for each signal, beginning with signal 1.
type sigset uint64

const (
	sigsetSize = unsafe.Sizeof(sigset(0))
	allSignals = ^sigset(0)
)

// Start clones a stub. If it fails, nothing has been started.
func Start(plan *Plan) (*Stub, error) {
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer syscall.Close(pair[1])
	s := &Stub{Socket: rawfile.FD(pair[0]), socket: pair[1], birth: plan.Birth, handover: helper.Handover{Ladder: plan.Ladder}}
	if err := s.clone(plan); err != nil {
		_ = syscall.Close(pair[0])
		return nil, err
	}
	return s, nil
}

func (s *Stub) clone(plan *Plan) error {
	mask := address(&s.script, new(sigset))
	root, err := s.rootSteps(plan, mask)
	if err != nil {
		return err
	}
	reaper, err := s.execStep(helper.Executable, []string{helper.Reaper}, helper.Environment(helper.Reaper, socketSlot))
	if err != nil {
		return err
	}

	block := s.step(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, address(&s.script, new(allSignals)), mask, sigsetSize)
	clone := s.step(unix.SYS_CLONE, unix.CLONE_VM|uintptr(unix.SIGCHLD)).into(&s.Pid)
	unblock := s.step(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, mask, 0, sigsetSize)
	block.zero, clone.failed, clone.positive = clone, unblock, unblock
	clone.zero = s.stubSteps(plan, root, reaper)

	lockForks()
	run(block)
	syscall.ForkLock.Unlock()
	if s.Pid <= 0 {
		return fmt.Errorf("cloning a stub: %w", syscall.Errno(-s.Pid))
	}
	return nil
}

// lockForks waits as a reader. Package syscall's forks share the write lock, and
// while they overlap they give it up only for one.
func lockForks() {
	for !syscall.ForkLock.TryLock() {
		syscall.ForkLock.RLock()
		syscall.ForkLock.RUnlock() //nolint:staticcheck // the wait is the point
		runtime.Gosched()
	}
}

// stubSteps are the life of the stub. No branch is left nil: it must never return.
func (s *Stub) stubSteps(plan *Plan, root, reaper *step) *step {
	const lastDescriptor = 1<<32 - 1
	exit := s.exitStep()

	// A stub in another pid namespace has no parent, and its ids would mean nothing here.
	checkParent := s.step(unix.SYS_GETPPID)
	checkParent.zero = exit

	reapRoot := s.step(unix.SYS_WAIT4, 0, address(&s.script, &s.handover.Status), unix.WNOHANG|unix.WALL, address(&s.script, &s.handover.Usage))
	reapRoot.into(&s.handover.Reaped).zero = s.handOver(reaper, exit)
	if plan.Attr.Setsid { // a group's leader cannot start a session
		reapRoot.zero = sequence(nil, s.step(unix.SYS_SETPGID, 0, uintptr(unix.Getpgrp())), s.step(unix.SYS_SETSID), reapRoot.zero)
	}
	s.root = reapRoot.arg(0)

	startRoot := s.step(unix.SYS_CLONE, unix.CLONE_VM|unix.CLONE_VFORK|unix.CLONE_PARENT_SETTID|uintptr(unix.SIGCHLD), 0, address(&s.script, &s.handover.Root))
	startRoot.into(s.root).zero = root

	// The stub must not die of a signal to the host's group. A session is dearer than
	// a group, and needed at once only if the root stays in the host's.
	leaveJob := s.step(unix.SYS_SETSID)
	if plan.Attr.Setpgid || plan.Attr.Setsid {
		leaveJob = s.step(unix.SYS_SETPGID)
	}
	awaited := sigset(1<<(unix.SIGCHLD-1) | 1<<(unix.SIGCONT-1))

	reapRest := s.step(unix.SYS_WAIT4, ^uintptr(0), 0, unix.WNOHANG|unix.WALL).into(&s.birth.Rest)
	reapRest.positive, reapRest.zero = reapRest, reapRoot.zero

	return sequence(exit,
		checkParent,
		s.step(unix.SYS_CLOSE_RANGE, lastDescriptor, lastDescriptor), // to see that the call exists
		s.step(unix.SYS_PRCTL, unix.PR_SET_CHILD_SUBREAPER, 1),
		s.step(unix.SYS_PRCTL, unix.PR_SET_NAME, address(&s.script, &reaperName[0])),
		s.step(unix.SYS_PRCTL, unix.PR_SET_PDEATHSIG, uintptr(unix.SIGCONT)), // the host's death ends the wait
		s.dispositionStep(unix.SIGCHLD, false),
		s.step(unix.SYS_GETPID).into(&s.birth.Stub),
		startRoot,
		sequence(nil,
			leaveJob,
			s.placeStep(s.socket, socketSlot),
			s.step(unix.SYS_CLOSE_RANGE, 0, socketSlot-1),
			s.step(unix.SYS_CLOSE_RANGE, socketSlot+1, lastDescriptor),
			s.step(unix.SYS_WRITE, socketSlot, address(&s.script, &reaperName[0]), 1),
			s.step(unix.SYS_RT_SIGTIMEDWAIT, address(&s.script, &awaited), 0, address(&s.script, new(unix.NsecToTimespec(int64(Patience)))), sigsetSize),
			reapRoot,
			reapRest,
			s.step(unix.SYS_GETRUSAGE, ^uintptr(0), address(&s.script, &s.all)),
			s.step(unix.SYS_GETPID).into(&s.ended),
			s.step(unix.SYS_CLOSE, socketSlot), // the host wakes while the stub exits
			exit,
		),
	)
}

var reaperName = []byte(helper.Reaper + "\x00")

// handOver executes the reaper, with the Handover on a pipe as descriptors 0 to 2.
func (s *Stub) handOver(reaper, exit *step) *step {
	// A signal that was held back would end the reaper before it can ignore it.
	discard := s.step(unix.SYS_RT_SIGTIMEDWAIT, address(&s.script, new(allSignals)), 0, address(&s.script, new(unix.Timespec)), sigsetSize)
	discard.positive = discard
	return sequence(nil,
		discard,
		// The runtime unblocks these as it starts. It leaves the first two ignored, and
		// the third until it installs its handlers.
		s.dispositionStep(unix.SIGHUP, true),
		s.dispositionStep(unix.SIGINT, true),
		s.dispositionStep(unix.SIGTERM, true),
		s.step(unix.SYS_PIPE2, address(&s.script, new([2]int32))),
		s.step(unix.SYS_WRITE, 1, address(&s.script, &s.handover), unsafe.Sizeof(s.handover)),
		s.placeStep(0, 1),
		s.placeStep(0, 2),
		reaper,
		exit,
	)
}

// Root returns the root's pid, or why its program could not be run. It returns
// neither if the stub cannot work here. Call it once the socket is readable.
func (s *Stub) Root() (pid int, errno syscall.Errno) {
	if failure := min(*s.root, s.setup); failure < 0 {
		return 0, syscall.Errno(-failure)
	}
	return int(s.handover.Root), 0 // the kernel wrote it, even if the root has killed the stub
}

// Reaped returns the reaper's last report, or nil if the stub did not see the tree
// to its end. Call it once the socket is readable again.
func (s *Stub) Reaped() *helper.Reaped {
	if s.ended == 0 {
		return nil
	}
	report := &helper.Reaped{Status: s.handover.Status, Usage: s.handover.Usage}
	report.Count(&s.all)
	return report
}
