package bench

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v3/process"
	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

// family is a shell with size-1 sleeping children. It prints a line once all are started.
func family(size int) []string {
	return []string{"-c", "i=1; while [ $i -lt " + strconv.Itoa(size) + " ]; do /bin/sleep 55 & i=$((i+1)); done; echo; wait"}
}

type starter interface {
	StdoutPipe() (io.ReadCloser, error)
	Start() error
}

// startFamily returns when the family is asleep.
func startFamily(b *testing.B, cmd starter) {
	stdout, err := cmd.StdoutPipe()
	must(b, errors.Join(err, cmd.Start()))
	_, err = stdout.Read(make([]byte, 1))
	must(b, err)
	time.Sleep(100 * time.Millisecond)
}

// reapOrphans makes this process reap what a trial kills, so that one trial's
// zombies are not in the next one's process table.
func reapOrphans(b *testing.B, t trial) trial {
	must(b, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
	return func() time.Duration {
		took := t()
		time.Sleep(10 * time.Millisecond)
		for pid := 1; pid > 0; {
			pid, _ = syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		}
		return took
	}
}

func killTree(b *testing.B, d proctree.Driver, size int) trial {
	return reapOrphans(b, func() time.Duration {
		cmd := command(d, "/bin/sh", family(size)...)
		startFamily(b, cmd)
		return timed(b, cmd.Kill)
	})
}

// killRawCgroup writes cgroup.kill and polls cgroup.events until the cgroup is empty.
func killRawCgroup(b *testing.B, size int) trial {
	return reapOrphans(b, func() time.Duration {
		dir, err := os.MkdirTemp(witness.Cgroup(os.Getpid()), "bench")
		must(b, err)
		defer os.Remove(dir)
		cgroup, err := os.Open(dir)
		must(b, err)
		defer cgroup.Close()
		events, err := unix.Open(dir+"/cgroup.events", unix.O_RDONLY|unix.O_CLOEXEC, 0)
		must(b, err)
		defer unix.Close(events)
		cmd := exec.Command("/bin/sh", family(size)...)
		cmd.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(cgroup.Fd()), Setsid: true}
		startFamily(b, cmd)
		defer func() { _ = cmd.Wait() }()
		return timed(b, func() error {
			err := os.WriteFile(dir+"/cgroup.kill", []byte("1"), 0)
			for buf := make([]byte, 64); err == nil; {
				if _, err = unix.Pread(events, buf, 0); bytes.HasPrefix(buf, []byte("populated 0")) {
					break
				}
				_, _ = unix.Poll([]unix.PollFd{{Fd: int32(events), Events: unix.POLLPRI}}, 1000)
			}
			return err
		})
	})
}

// killByWalk does what many programs do. It does not even wait for the deaths.
func killByWalk(b *testing.B, size int) trial {
	var walk func(p *process.Process) error
	walk = func(p *process.Process) error {
		children, _ := p.Children() // fails for a process that has none
		for _, child := range children {
			if err := walk(child); err != nil {
				return err
			}
		}
		return p.Kill()
	}
	return reapOrphans(b, func() time.Duration {
		// This shell outlasts its children, so that its id is still its own.
		script := family(size)
		cmd := exec.Command("/bin/sh", script[0], script[1]+"; exec /bin/sleep 55")
		startFamily(b, cmd)
		defer func() { _ = cmd.Wait() }()
		return timed(b, func() error { return walk(&process.Process{Pid: int32(cmd.Process.Pid)}) })
	})
}

func BenchmarkKill(b *testing.B) {
	eachDriver(b, func(b *testing.B, d proctree.Driver) {
		for _, size := range []int{10, 100, 1000} {
			b.Run(strconv.Itoa(size)+"/cgroup.kill", func(b *testing.B) { compare(b, killTree(b, d, size), killRawCgroup(b, size)) })
		}
		b.Run("100/gopsutil", func(b *testing.B) {
			_, err := exec.LookPath("pgrep") // gopsutil runs it
			must(b, err)
			compare(b, killTree(b, d, 100), killByWalk(b, 100))
		})
	})
}
