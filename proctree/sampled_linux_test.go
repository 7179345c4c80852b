package proctree_test

import (
	"syscall"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

func TestSampledMemoryCountsSharedPagesOnce(t *testing.T) {
	t.Parallel()
	cmd := proctree.Command(testenv.NeedProgram(t, "bash"), "-c",
		`printf -v text %8000000s; for i in {1..20}; do (sleep 1; :) & done; wait`)
	cmd.Limits.Memory, cmd.SampledLimits = 80<<20, true // half of what the shells add up to
	must(t, cmd.Run())
}

// BenchmarkSampledLimits reports the host's share of a core for a tree of 100.
// Under the tight limit, shared pages have to be told apart at each sample.
func BenchmarkSampledLimits(b *testing.B) {
	for _, d := range proctree.DefaultDrivers() {
		for name, memory := range map[string]int64{"roomy": 1 << 30, "tight": 32 << 20} {
			b.Run(d.Name()+"/"+name, func(b *testing.B) {
				testenv.NeedDriver(b, d)
				cmd := proctree.Command("sh", "-c", "for i in $(seq 99); do sleep 60 & done; wait")
				cmd.Drivers, cmd.Limits.Memory, cmd.SampledLimits = []proctree.Driver{d}, memory, true
				if err := cmd.Start(); err != nil {
					b.Fatal(err)
				}
				defer func() { _ = cmd.Kill() }()
				witness.Eventually(b, "100 members", func() bool { members, _ := cmd.Members(); return len(members) == 100 })
				before := ownCPUTime()
				for b.Loop() {
					time.Sleep(time.Second)
				}
				b.ReportMetric(100*float64(ownCPUTime()-before)/float64(b.Elapsed()), "%core")
				if cmd.Result() != nil {
					b.Fatal("the tree ended")
				}
			})
		}
	}
}

func ownCPUTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
