package conformance

import (
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/proctree/driver"
)

var resourceCases = []testCase{
	{"Meter", testMeter},
	{"MemoryLimit", testMemoryLimit},
	{"ProcessLimit", testProcessLimit},
	{"CPULimit", testCPULimit},
	{"WithinLimits", testWithinLimits},
}

// The work is done by an orphan, which only complete coverage must see.
func testMeter(t *testing.T, s suite) {
	const cpu, memory = 100 * time.Millisecond, 32 << 20
	tr := s.open(t)
	meter := optional[driver.Meter](tr)
	began := time.Now()
	worker := fixture.Spawn(fixture.Plain, fixture.Allocate(memory), fixture.Burn(cpu), tr.Mark("worker"))
	tr.start(fixture.Spawn(fixture.Plain, worker), fixture.WaitChildren(), tr.After("worker"), responder(tr.Board, "root"))
	tr.await("root")

	check := func(when string) {
		u, err := meter.Usage()
		must(t, err)
		if u.CPUTime < 0 || u.CPUTime > time.Since(began)*time.Duration(runtime.NumCPU()) || u.PeakMemory < 0 || u.PeakMemory > 64*memory {
			t.Errorf("%s, Usage = %+v, which the tree cannot have used", when, u)
		}
		if underWine() {
			return
		}
		// Some systems count processor time in coarse ticks.
		if u.CPUCoverage == driver.CoverageComplete && u.CPUTime < cpu/2 {
			t.Errorf("%s, CPUTime is %v and complete, but a member used %v", when, u.CPUTime, cpu)
		}
		if u.MemoryCoverage == driver.CoverageComplete && u.PeakMemory < memory {
			t.Errorf("%s, PeakMemory is %d and complete, but a member held %d", when, u.PeakMemory, memory)
		}
	}
	check("while the root runs")
	tr.kill()
	check("after Kill")
}

// startLimited skips the case if the driver refuses the limits.
func startLimited(t *testing.T, s suite, limits driver.Limits, steps func(fixture.Board) fixture.Step) (*tree, driver.LimitReporter) {
	t.Helper()
	tr := s.openWith(t, driver.Config{Limits: limits})
	tr.start(steps(tr.Board))
	reporter, ok := tr.backend.(driver.LimitReporter)
	if !ok {
		t.Fatalf("the backend accepted the limits %+v, but is not a LimitReporter", limits)
	}
	if underWine() {
		t.Skip("Wine accepts limits and enforces none")
	}
	return tr, reporter
}

// expectHit waits for the limit to be reported. The tree leaves the mark "over"
// if it gets past the limit.
func expectHit(tr *tree, reporter driver.LimitReporter, want driver.Limit) {
	tr.t.Helper()
	eventually(func() bool { return reporter.LimitHit() != "" || len(tr.Marks("over")) > 0 })
	tr.kill()
	if len(tr.Marks("over")) > 0 {
		tr.t.Errorf("the tree got past its %s limit", want)
	}
	if got := reporter.LimitHit(); got != want {
		tr.t.Errorf("LimitHit = %q, want %q", got, want)
	}
}

// Each member stays below the limit, which is for the whole tree.
func testMemoryLimit(t *testing.T, s suite) {
	const share = 64 << 20
	tr, reporter := startLimited(t, s, driver.Limits{Memory: 2 * share}, func(b fixture.Board) fixture.Step {
		var steps []fixture.Step
		for _, name := range []string{"a", "b", "c"} {
			steps = append(steps, fixture.Spawn(fixture.Plain, fixture.Allocate(share), responder(b, name)), b.After(name))
		}
		return fixture.Do(append(steps, b.Mark("over"), fixture.Hang())...)
	})
	expectHit(tr, reporter, driver.LimitMemory)
}

func testProcessLimit(t *testing.T, s suite) {
	const limit = 24 // room for the root's threads, which Linux counts
	tr, reporter := startLimited(t, s, driver.Limits{Processes: limit}, func(b fixture.Board) fixture.Step {
		children := slices.Repeat([]fixture.Step{fixture.Spawn(fixture.NoStdio, responder(b, "child"))}, limit)
		return fixture.Do(fixture.Do(children...), b.Mark("over"), fixture.Hang())
	})
	expectHit(tr, reporter, driver.LimitProcesses)
}

// A slow machine only makes the work take longer, so the bound is safe.
func testCPULimit(t *testing.T, s suite) {
	const share, work = 0.25, 400 * time.Millisecond
	began := time.Now()
	tr, _ := startLimited(t, s, driver.Limits{CPUs: share}, func(fixture.Board) fixture.Step {
		return fixture.Do(fixture.Spawn(fixture.Plain, fixture.Burn(work)), fixture.WaitChildren())
	})
	tr.expectExit(driver.Exit{})
	if took := time.Since(began); took < 2*work {
		t.Errorf("%v of work took %v on %v of a processor", work, took, share)
	}
}

func testWithinLimits(t *testing.T, s suite) {
	tr, reporter := startLimited(t, s, driver.Limits{Memory: 1 << 30, Processes: 200}, func(fixture.Board) fixture.Step {
		return fixture.Do(fixture.Spawn(fixture.Plain, fixture.Allocate(1<<20)), fixture.WaitChildren())
	})
	tr.expectExit(driver.Exit{})
	if got := reporter.LimitHit(); got != "" {
		t.Errorf("LimitHit = %q for a tree within its limits", got)
	}
}
