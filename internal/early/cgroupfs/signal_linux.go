package cgroupfs

import (
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// freezeLimit bounds the wait for a member that is asleep in the kernel.
const freezeLimit = 20 * time.Millisecond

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
	if path := proctable.Cgroup(pid); path != "" {
		if slices.Contains(elements(path), d.Name()) {
			return nil
		}
		return syscall.ESRCH
	}
	pids, err := d.Pids() // /proc may hide it
	if err == nil && !slices.Contains(pids, pid) {
		return syscall.ESRCH
	}
	return err
}

// Ask takes one step of a request, on this tree and those nested in it. In the
// first, the cgroup is frozen, so that no process forks unseen and none reacts
// before all are asked. That also thaws a suspended tree.
func (d Dir) Ask(request *members.Request) error {
	step := func() error {
		var living []proctable.Entry
		err := d.Each(func(dir Dir) error {
			entries, err := dir.entries()
			living = append(living, entries...)
			return err
		})
		if err != nil {
			return err
		}
		return request.Step(living)
	}
	if request.Begun {
		return step()
	}
	return d.whileFrozen(step)
}

func (d Dir) entries() (living []proctable.Entry, err error) {
	pids, err := d.Pids()
	for _, pid := range pids {
		e, err := proctable.System.Lookup(pid)
		if err == nil {
			err = d.holds(pid) // the pid may have been reused since it was listed
		}
		if err == nil {
			living = append(living, e)
		} else if !proctable.Gone(err) {
			return nil, err
		}
	}
	return living, err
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
	return d.whileFrozen(func() error { return d.Signal(syscall.SIGKILL) })
}

// Freeze asks the kernel to freeze the cgroup, without waiting.
func (d Dir) Freeze() error { return d.Write("cgroup.freeze", "1") }

// Thaw undoes Freeze.
func (d Dir) Thaw() error { return d.Write("cgroup.freeze", "0") }

func (d Dir) whileFrozen(do func() error) error {
	if err := d.Freeze(); Missing(err) {
		return nil
	} else if err != nil {
		return err
	}
	for pause := 20 * time.Microsecond; pause < freezeLimit/2; pause *= 2 {
		if frozen, err := d.Value("cgroup.events", "frozen"); frozen != 0 || err != nil {
			break
		}
		rawfile.Sleep(pause)
	}
	err := do()
	if thawErr := d.Thaw(); thawErr != nil && !Missing(thawErr) {
		return thawErr
	}
	return err
}
