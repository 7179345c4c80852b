package cgroupfs

import (
	"strconv"
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// freezePatience bounds the wait for a member that is asleep in the kernel.
const freezePatience = 20 * rawfile.Millisecond

// Signal sends sig to every process in and below the cgroup, and returns the
// first failure.
func (d Dir) Signal(sig syscall.Signal) error {
	pids, first := d.Pids()
	for _, pid := range pids {
		err := proctable.SignalIf(pid, sig, func() error { return d.holds(pid) })
		if err != nil && !proctable.Gone(err) && first == nil {
			first = wrap("signalling process "+strconv.Itoa(pid), err)
		}
	}
	return first
}

// holds returns syscall.ESRCH unless pid is in or below the cgroup.
func (d Dir) holds(pid int) error {
	text, err := rawfile.Read("/proc/"+strconv.Itoa(pid)+"/cgroup", nil)
	if err != nil && !Missing(err) {
		return err
	}
	name := d
	for i := range len(d) {
		if d[i] == '/' {
			name = d[i:]
		}
	}
	for ; len(text) > len(name); text = text[1:] {
		if next := text[len(name)]; Dir(text[:len(name)]) == name && (next == '/' || next == '\n') {
			return nil
		}
	}
	return syscall.ESRCH
}

// Request sends sig to every process and lets each one run, whether it was
// stopped or frozen. Freezing first means that no process forks unseen, and that
// none started in answer to the signal gets it too. A process that may not be
// signalled is left for Kill.
func (d Dir) Request(sig syscall.Signal) error {
	return d.whileFrozen(func() {
		_ = d.Signal(sig)
		_ = d.Signal(syscall.SIGCONT)
	})
}

// Kill sends SIGKILL to every process in and below the cgroup. If that stays
// populated, go on with KillEach.
func (d Dir) Kill() error {
	if err := d.Write("cgroup.kill", "1"); !Missing(err) {
		return err
	}
	return d.Sweep()
}

// KillEach is Kill, and then a signal to each process that is left. On most
// kernels cgroup.kill misses one whose first thread has exited.
func (d Dir) KillEach() error {
	err := d.Kill()
	_ = d.Signal(syscall.SIGKILL) // cgroup.kill reaches those that we may not signal
	return err
}

// Sweep is Kill for kernels before 5.14, which lack cgroup.kill. It can miss a
// fork that outlasts the freeze, so repeat it while the cgroup is populated.
func (d Dir) Sweep() error {
	var signalErr error
	if err := d.whileFrozen(func() { signalErr = d.Signal(syscall.SIGKILL) }); err != nil {
		return err
	}
	return signalErr
}

// Freeze asks the kernel to freeze the cgroup, without waiting.
func (d Dir) Freeze() error { return d.Write("cgroup.freeze", "1") }

// Thaw undoes Freeze.
func (d Dir) Thaw() error { return d.Write("cgroup.freeze", "0") }

func (d Dir) whileFrozen(do func()) error {
	err := d.Freeze()
	if err == nil {
		for pause := 20 * rawfile.Microsecond; pause < freezePatience/2; pause *= 2 {
			if frozen, err := d.Value("cgroup.events", "frozen"); frozen != 0 || err != nil {
				break
			}
			rawfile.Sleep(pause)
		}
		do()
		err = d.Thaw()
	}
	if Missing(err) {
		return nil
	}
	return err
}
