package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/backends/reaper"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/proctree"
)

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// A trial does some work once and returns how long the part of interest took.
type trial func() time.Duration

func timed(b *testing.B, work func() error) time.Duration {
	began := time.Now()
	must(b, work())
	return time.Since(began)
}

func compare(b *testing.B, ours, peer trial) {
	var oursTook, peerTook []time.Duration
	for b.Loop() {
		oursTook, peerTook = append(oursTook, ours()), append(peerTook, peer())
	}
	report(b, oursTook, peerTook)
}

func report(b *testing.B, ours, peer []time.Duration) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours), "ms")
	b.ReportMetric(median(peer), "peer-ms")
	b.ReportMetric(median(ours)/median(peer), "ratio")
}

func median(samples []time.Duration) (milliseconds float64) {
	slices.Sort(samples)
	return samples[len(samples)/2].Seconds() * 1000
}

func eachDriver(b *testing.B, run func(*testing.B, proctree.Driver)) {
	for _, d := range proctree.DefaultDrivers() {
		b.Run(d.Name(), func(b *testing.B) {
			testenv.NeedDriver(b, d)
			run(b, d)
		})
	}
}

func command(d proctree.Driver, name string, args ...string) *proctree.Cmd {
	cmd := proctree.Command(name, args...)
	cmd.Drivers = []proctree.Driver{d}
	return cmd
}

// buildCommand builds proctree with a setting for go's environment, and returns its path.
func buildCommand(b *testing.B, setting string) string {
	program := filepath.Join(b.TempDir(), "proctree")
	build := exec.Command("go", "build", "-o", program, "../../../cmd/proctree")
	build.Env, build.Stderr = append(os.Environ(), setting), os.Stderr
	must(b, build.Run())
	return program
}

// crowd starts n unrelated processes. They are a shell's children, because a
// descriptor for each in this process would slow its every fork.
func crowd(b *testing.B, n int) (dismiss func()) {
	cmd := command(reaper.Driver{}, "/bin/sh", family(n)...)
	startFamily(b, cmd)
	return func() { must(b, cmd.Kill()) }
}
