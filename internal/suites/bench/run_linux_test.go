package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/proctree"
)

func runTree(b *testing.B, d proctree.Driver) trial {
	return func() time.Duration { return timed(b, func() error { return command(d, "/bin/true").Run() }) }
}

func runPlain(b *testing.B, name string, args ...string) trial {
	path, err := exec.LookPath(name)
	must(b, err)
	return func() time.Duration { return timed(b, func() error { return exec.Command(path, args...).Run() }) }
}

// The peer is os/exec, and for the reaper, which is a process too, GNU timeout.
func BenchmarkRun(b *testing.B) {
	eachDriver(b, func(b *testing.B, d proctree.Driver) {
		peer := runPlain(b, "/bin/true")
		if d.Name() == "reaper" {
			peer = runPlain(b, "timeout", "10", "/bin/true")
		}
		compare(b, runTree(b, d), peer)
	})
}

// The peer is the same without the 2,000 other processes.
func BenchmarkCrowdedRun(b *testing.B) {
	eachDriver(b, func(b *testing.B, d proctree.Driver) {
		sample := func(samples []time.Duration) []time.Duration {
			time.Sleep(500 * time.Millisecond) // for the kernel to finish with the crowd
			for range 300 {
				samples = append(samples, runTree(b, d)())
			}
			return samples
		}
		var crowded, alone []time.Duration
		for b.Loop() {
			alone = sample(alone)
			dismiss := crowd(b, 2000)
			crowded = sample(crowded)
			dismiss()
		}
		report(b, crowded, alone)
	})
}

// The peer is GNU timeout.
func BenchmarkCommand(b *testing.B) {
	program := filepath.Join(b.TempDir(), "proctree")
	build := exec.Command("go", "build", "-o", program, "../../cmd/proctree")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	must(b, build.Run())
	for _, flag := range []string{"--backend=cgroupv2", "--backend=reaper", "--no-helper"} {
		b.Run(flag[2:], func(b *testing.B) {
			compare(b, runPlain(b, program, "run", flag, "--", "/bin/true"), runPlain(b, "timeout", "10", "/bin/true"))
		})
	}
}
