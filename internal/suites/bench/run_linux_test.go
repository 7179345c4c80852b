package bench

import (
	"bytes"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"testing"
	"time"

	dropin "github.com/goproctree/go-proctree/exec"
	"github.com/goproctree/go-proctree/proctree"
)

func runTree(b *testing.B, d proctree.Driver) trial {
	return func() time.Duration { return timed(b, func() error { return command(d, "/bin/true").Run() }) }
}

func runDropIn(b *testing.B, drivers ...proctree.Driver) trial {
	return func() time.Duration {
		return timed(b, func() error {
			cmd := dropin.Command("/bin/true")
			cmd.Options.Drivers = drivers
			return cmd.Run()
		})
	}
}

func runPlain(b *testing.B, name string, args ...string) trial {
	path, err := exec.LookPath(name)
	must(b, err)
	return func() time.Duration { return timed(b, func() error { return exec.Command(path, args...).Run() }) }
}

func compareRuns(b *testing.B, wrap func(trial) trial) {
	b.Run("default/exec", func(b *testing.B) { compare(b, wrap(runDropIn(b)), wrap(runPlain(b, "/bin/true"))) })
	eachDriver(b, func(b *testing.B, d proctree.Driver) {
		b.Run("proctree", func(b *testing.B) { compare(b, wrap(runTree(b, d)), wrap(runPlain(b, "/bin/true"))) })
		b.Run("exec", func(b *testing.B) { compare(b, wrap(runDropIn(b, d)), wrap(runPlain(b, "/bin/true"))) })
	})
}

func once(t trial) trial { return t }

// eightAtOnce gives the time for each run when eight goroutines make 25 runs each.
func eightAtOnce(t trial) trial {
	const goroutines, runs = 8, 25
	return func() time.Duration {
		began := time.Now()
		var all sync.WaitGroup
		for range goroutines {
			all.Go(func() {
				for range runs {
					t()
				}
			})
		}
		all.Wait()
		return time.Since(began) / (goroutines * runs)
	}
}

// The peer of these is os/exec.
func BenchmarkRun(b *testing.B)         { compareRuns(b, once) }
func BenchmarkParallelRun(b *testing.B) { compareRuns(b, eightAtOnce) }

func BenchmarkRunAmongProcesses(b *testing.B) {
	defer crowd(b, 2000)()
	compareRuns(b, once)
}

func BenchmarkRunWithDescriptors(b *testing.B) {
	for range 2000 {
		file, err := os.Open(os.DevNull)
		must(b, err)
		defer file.Close()
	}
	compareRuns(b, once)
}

func BenchmarkRunWithHeap(b *testing.B) {
	heap := bytes.Repeat([]byte{1}, 2<<30-1)
	defer runtime.KeepAlive(heap)
	compareRuns(b, once)
}

// The peer is GNU timeout.
func BenchmarkCommand(b *testing.B) {
	for _, setting := range []string{"CGO_ENABLED=0", "CGO_ENABLED=1"} {
		program := buildCommand(b, setting)
		for _, flag := range []string{"--backend=cgroupv2", "--backend=reaper", "--no-helper"} {
			b.Run(setting+"/"+flag[2:], func(b *testing.B) {
				compare(b, runPlain(b, program, "run", flag, "--", "/bin/true"), runPlain(b, "timeout", "10", "/bin/true"))
			})
		}
	}
}
