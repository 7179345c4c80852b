package bench

import (
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/proctreetest"
)

// The peer is os/exec.
func BenchmarkTrack(b *testing.B) {
	compare(b, func() time.Duration {
		return timed(b, func() error {
			cmd := exec.Command("/bin/true")
			if _, err := proctree.Track(cmd, proctree.Options{}); err != nil {
				return err
			}
			return cmd.Run()
		})
	}, runPlain(b, "/bin/true"))
}

// NoOrphans cannot be undone, so this needs a process of its own. The peer is the same command
// before the call.
func BenchmarkNoOrphans(b *testing.B) {
	const runs = 3000
	took := func() (all []time.Duration) {
		for run := runPlain(b, "/bin/true"); len(all) < runs; {
			all = append(all, run())
		}
		return all
	}
	for b.Loop() {
		before := took()
		call := timed(b, proctree.NoOrphans)
		report(b, took(), before)
		b.ReportMetric(call.Seconds()*1000, "call-ms")
	}
}

// A briefTest ends when the benchmark says so.
type briefTest struct {
	testing.TB
	cleanups []func()
}

func (t *briefTest) Cleanup(f func()) { t.cleanups = append(t.cleanups, f) }

// This times FailOnLeaks and its clean-up, but not the test between them.
func BenchmarkFailOnLeaks(b *testing.B) {
	defer crowd(b, 2000)()
	command := runPlain(b, "/bin/true")
	for _, test := range []struct {
		name string
		run  func()
	}{
		{"empty", func() {}},
		{"one command", func() { command() }},
		{"slow, with 300 commands", func() {
			for range 300 {
				command()
			}
			time.Sleep(300 * time.Millisecond)
		}},
	} {
		b.Run(test.name, func(b *testing.B) {
			var took []time.Duration
			for b.Loop() {
				t, began := &briefTest{TB: b}, time.Now()
				proctreetest.FailOnLeaks(t)
				before := time.Since(began)
				test.run()
				began = time.Now()
				for _, f := range slices.Backward(t.cleanups) {
					f()
				}
				took = append(took, before+time.Since(began))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(took), "ms")
		})
	}
}
