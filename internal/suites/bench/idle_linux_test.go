package bench

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/backends/cgroupv2"
	"github.com/goproctree/go-proctree/backends/polling"
	"github.com/goproctree/go-proctree/backends/reaper"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

const idleTime = 5 * time.Second

// field returns the number after name in a file under /proc.
func field(b *testing.B, path, name string) float64 {
	text, err := os.ReadFile(path)
	must(b, err)
	words := strings.Fields(string(text))
	n, err := strconv.ParseFloat(words[slices.Index(words, name)+1], 64)
	must(b, err)
	return n
}

// wakeUps counts the times that any thread of pid has gone to sleep.
func wakeUps(b *testing.B, pid int) (total float64) {
	threads, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/task/*/status")
	for _, status := range threads {
		total += field(b, status, "voluntary_ctxt_switches:")
	}
	return total
}

// idle sleeps without a timer, which would itself wake the runtime's threads.
func idle() { _ = unix.Nanosleep(&unix.Timespec{Sec: int64(idleTime.Seconds())}, nil) }

func startIdle(b *testing.B, d proctree.Driver, n int) (stop func()) {
	testenv.NeedDriver(b, d)
	var cmds []*proctree.Cmd
	for range n {
		cmd := command(d, "/bin/sleep", "55")
		cmd.Stdout = io.Discard // through a pipe
		must(b, cmd.Start())
		cmds = append(cmds, cmd)
	}
	return func() {
		for _, cmd := range cmds {
			must(b, cmd.Kill())
		}
	}
}

// Run it in a process of its own: the runtime keeps the threads of earlier work.
// The first row is the cost of measuring.
func BenchmarkIdleTrees(b *testing.B) {
	const trees = 1000
	measure := func(name string, start func(*testing.B) (stop func())) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				debug.FreeOSMemory()
				memory := field(b, "/proc/self/status", "RssAnon:")
				stop := start(b)
				time.Sleep(time.Second)
				b.ReportMetric((field(b, "/proc/self/status", "RssAnon:")-memory)/trees, "KiB/tree")
				b.ReportMetric(field(b, "/proc/self/status", "Threads:"), "threads")
				before := usage(b)
				idle()
				b.ReportMetric(float64(usage(b).Nvcsw-before.Nvcsw), "wake-ups")
				stop()
			}
			b.ReportMetric(0, "ns/op")
		})
	}
	measure("none", func(*testing.B) func() { return func() {} })
	measure("cgroupv2", func(b *testing.B) func() { return startIdle(b, cgroupv2.Driver{}, trees) })
	measure("os-exec", func(b *testing.B) func() {
		var waits sync.WaitGroup
		for range trees {
			cmd := exec.CommandContext(b.Context(), "/bin/sleep", "10")
			cmd.Stdout = io.Discard
			must(b, cmd.Start())
			waits.Go(func() { _ = cmd.Wait() })
		}
		return waits.Wait
	})
}

func usage(b *testing.B) (u syscall.Rusage) {
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &u))
	return u
}

// The guard is measured after it has heard of 2,000 trees.
func BenchmarkIdleHelper(b *testing.B) {
	for name, d := range map[string]proctree.Driver{"proctree-guard": polling.Driver{}, "proctree-reaper": reaper.Driver{}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				for range 2000 {
					must(b, command(d, "/bin/true").Run())
				}
				stop := startIdle(b, d, 1)
				time.Sleep(time.Second)
				children, err := witness.Watch(os.Getpid()).Children()
				i := slices.IndexFunc(children, func(p witness.Process) bool { return strings.HasPrefix(p.Name, name) })
				if i < 0 {
					b.Fatal(errors.Join(err, errors.New("no helper found")))
				}
				rollup := "/proc/" + strconv.Itoa(children[i].Pid) + "/smaps_rollup"
				b.ReportMetric(field(b, rollup, "Private_Dirty:")+field(b, rollup, "Private_Clean:"), "private-KiB")
				before := wakeUps(b, children[i].Pid)
				idle()
				b.ReportMetric(wakeUps(b, children[i].Pid)-before, "wake-ups")
				stop()
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

func BenchmarkIdlePolling(b *testing.B) {
	for b.Loop() {
		stop := startIdle(b, polling.Driver{}, 30)
		dismiss := crowd(b, 1000) // younger than the trees, so their environments are read
		time.Sleep(2 * time.Second)
		before, began := usage(b), time.Now()
		time.Sleep(4 * idleTime)
		after := usage(b)
		cpu := after.Utime.Nano() + after.Stime.Nano() - before.Utime.Nano() - before.Stime.Nano()
		b.ReportMetric(100*float64(cpu)/float64(time.Since(began)), "%core")
		dismiss()
		stop()
	}
	b.ReportMetric(0, "ns/op")
}
