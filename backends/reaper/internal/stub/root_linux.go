package stub

import (
	"cmp"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/early/helper"
)

// rootSteps do what package syscall does between fork and exec. mask points to the
// signals that the calling thread had blocked.
func (s *Stub) rootSteps(plan *Plan, mask uintptr) (*step, error) {
	steps := append(make([]*step, 0, 96),
		s.step(unix.SYS_CLOCK_GETTIME, unix.CLOCK_BOOTTIME, address(&s.script, &s.birth.Time)),
		s.step(unix.SYS_GETPID).into(&s.birth.Root),
	)
	if plan.Attr.Setsid {
		steps = append(steps, s.step(unix.SYS_SETSID))
	}
	if plan.Attr.Setpgid {
		steps = append(steps, s.step(unix.SYS_SETPGID, 0, uintptr(plan.Attr.Pgid)))
	}
	if plan.Dir != "" {
		dir, err := syscall.BytePtrFromString(plan.Dir)
		if err != nil {
			return nil, err
		}
		steps = append(steps, s.step(unix.SYS_CHDIR, address(&s.script, dir)))
	}
	if plan.Attr.Pdeathsig != 0 {
		steps = append(steps, s.step(unix.SYS_PRCTL, unix.PR_SET_PDEATHSIG, uintptr(plan.Attr.Pdeathsig)))
	}
	steps = s.appendFileSteps(steps, plan)

	// None of the host's handlers may be left when the signals are unblocked.
	for sig := syscall.Signal(1); sig <= 64; sig++ {
		if sig != unix.SIGKILL && sig != unix.SIGSTOP {
			steps = append(steps, s.dispositionStep(sig, slices.Contains(plan.Ignored, sig) || helper.Inherits(sig) && ignored(sig)))
		}
	}
	program, err := s.execStep(plan.Path, plan.Args, plan.Env)
	if err != nil {
		return nil, err
	}
	exit := s.exitStep()
	steps = append(steps, s.step(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, mask, 0, sigsetSize), program)
	for _, st := range steps {
		if st.result == &s.unused {
			st.into(&s.setup)
		}
	}
	return sequence(exit, append(steps, exit)...), nil
}

// appendFileSteps gives the root its descriptors. One that another could overwrite
// first moves out of the way. So does the socket, which must close only at the exec.
func (s *Stub) appendFileSteps(steps []*step, plan *Plan) []*step {
	slots := uintptr(len(plan.Files))
	moveUp := func(fd uintptr) *step { return s.step(unix.SYS_FCNTL, fd, unix.F_DUPFD_CLOEXEC, slots) }
	if uintptr(s.socket) < slots {
		steps = append(steps, moveUp(uintptr(s.socket)))
	}
	var placing []*step
	for i, fd := range plan.Files {
		place := s.placeStep(int(fd), i)
		if fd == helper.Closed {
			place = s.step(unix.SYS_CLOSE_RANGE, uintptr(i), uintptr(i))
		} else if fd < uintptr(i) {
			steps = append(steps, moveUp(fd).into(place.arg(0)))
		}
		placing = append(placing, place)
	}
	steps = append(steps, placing...)
	if plan.OpenFiles != nil {
		steps = append(steps, s.step(unix.SYS_PRLIMIT64, 0, unix.RLIMIT_NOFILE, address(&s.script, plan.OpenFiles)))
	}
	return steps
}

// placeStep makes fd the descriptor slot, left open at an exec.
func (s *script) placeStep(fd, slot int) *step {
	if fd == slot {
		return s.step(unix.SYS_FCNTL, uintptr(fd), unix.F_SETFD, 0)
	}
	return s.step(unix.SYS_DUP3, uintptr(fd), uintptr(slot))
}

func (s *script) execStep(path string, args, env []string) (*step, error) {
	cPath, pathErr := syscall.BytePtrFromString(path)
	cArgs, argsErr := syscall.SlicePtrFromStrings(args)
	cEnv, envErr := syscall.SlicePtrFromStrings(env)
	if err := cmp.Or(pathErr, argsErr, envErr); err != nil {
		return nil, err
	}
	return s.step(unix.SYS_EXECVE, address(s, cPath), address(s, &cArgs[0]), address(s, &cEnv[0])), nil
}

func (s *script) exitStep() *step {
	exit := s.step(unix.SYS_EXIT_GROUP, 127)
	exit.failed, exit.zero, exit.positive = exit, exit, exit // a seccomp filter can refuse anything
	return exit
}

// A sigaction is the kernel's struct, of which only the handler matters here.
type sigaction struct {
	handler uintptr
	_       [3]uintptr
}

var byDefault, ignore = sigaction{handler: 0}, sigaction{handler: 1}

func (s *script) dispositionStep(sig syscall.Signal, ignored bool) *step {
	action := &byDefault
	if ignored {
		action = &ignore
	}
	return s.step(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(action)), 0, sigsetSize)
}

func ignored(sig syscall.Signal) bool {
	var action sigaction
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), 0, uintptr(unsafe.Pointer(&action)), sigsetSize, 0, 0)
	return action == ignore
}
