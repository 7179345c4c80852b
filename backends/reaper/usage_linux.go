package reaper

import (
	"time"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// Usage adds the living members to those that the helper has reaped. It reads
// the helper first, so that no member counts twice.
func (b *tree) Usage() (driver.Usage, error) {
	if !b.Started() {
		return driver.Usage{}, backend.ErrNotStarted
	}
	if b.Live() {
		var cpu time.Duration
		if entry, err := proctable.System.Lookup(b.helper.ID.Pid); err == nil && entry.ID == b.helper.ID {
			cpu = entry.CPU
		}
		members, err := b.Tree.Members()
		if err != nil {
			return driver.Usage{}, err
		}
		for _, m := range members {
			cpu += m.CPU
		}
		b.record(cpu, 0, false)
	}
	if state, report := b.helper.snapshot(); report != nil {
		b.record(report.CPU, report.Resident, state == allReaped)
	}
	b.record(0, b.Tree.Usage().Resident, false)
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.usage, nil
}

// record raises the usage. The CPU time is final once every member is reaped.
func (b *tree) record(cpu time.Duration, resident int64, final bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	final = final || b.usage.CPUCoverage == driver.CoverageComplete
	b.usage = backend.Partial(max(b.usage.CPUTime, cpu), max(b.usage.PeakMemory, resident))
	if final {
		b.usage.CPUCoverage = driver.CoverageComplete
	}
}
