package bench

import (
	"context"
	"errors"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/proctree"
)

// endForeign times end on a family in a group of its own, which has run for age,
// until every member has been reaped.
func endForeign(b *testing.B, size int, age time.Duration, end func(pid int) error) trial {
	return reapOrphans(b, func() time.Duration {
		cmd := exec.Command("/bin/sh", family(size)...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		startFamily(b, cmd)
		defer func() { _ = cmd.Wait() }() // only closes the pipe
		time.Sleep(age)
		return timed(b, func() error {
			err := end(cmd.Process.Pid)
			for waitErr := err; waitErr == nil || waitErr == syscall.EINTR; {
				_, waitErr = syscall.Wait4(-cmd.Process.Pid, nil, 0, nil)
			}
			return err
		})
	})
}

func attachAndStop(pid int) error {
	tree, err := proctree.Attach(pid, proctree.Options{})
	if err != nil {
		return err
	}
	return errors.Join(tree.Stop(context.Background()), tree.Close())
}

func killGroup(pid int) error { return syscall.Kill(-pid, syscall.SIGKILL) }

// BenchmarkAttach compares what "proctree kill" does to a tree with a raw group
// kill. A young tree may be forking, and so is looked at twice.
func BenchmarkAttach(b *testing.B) {
	for _, size := range []int{10, 100, 1000} {
		for i, name := range []string{"young", "settled"} {
			age := time.Duration(i) * 500 * time.Millisecond
			b.Run(strconv.Itoa(size)+"/"+name, func(b *testing.B) {
				compare(b, endForeign(b, size, age, attachAndStop), endForeign(b, size, age, killGroup))
			})
		}
	}
}

// BenchmarkKillCommand compares the whole command, with its start and its list of
// what it ended, with a shell that kills the group. For net-ratio, each side is
// spared the time that it takes to start and do nothing.
func BenchmarkKillCommand(b *testing.B) {
	program := buildCommand(b, "CGO_ENABLED=0")
	ours := func(pid int) error { return exec.Command(program, "kill", strconv.Itoa(pid)).Run() }
	raw := func(pid int) error { return exec.Command("/bin/sh", "-c", "kill -9 -"+strconv.Itoa(pid)).Run() }
	for _, size := range []int{100, 1000} {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			endOurs, endRaw := endForeign(b, size, time.Second/2, ours), endForeign(b, size, time.Second/2, raw)
			var oursTook, rawTook, oursStart, rawStart []time.Duration
			for b.Loop() {
				oursTook, rawTook = append(oursTook, endOurs()), append(rawTook, endRaw())
				oursStart = append(oursStart, timed(b, exec.Command(program, "--version").Run))
				rawStart = append(rawStart, timed(b, exec.Command("/bin/sh", "-c", ":").Run))
			}
			report(b, oursTook, rawTook)
			b.ReportMetric((median(oursTook)-median(oursStart))/(median(rawTook)-median(rawStart)), "net-ratio")
		})
	}
}
