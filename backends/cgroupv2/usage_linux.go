package cgroupv2

import (
	"time"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/early/cgroupfs"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/proctree/driver"
)

func (b *tree) Usage() (driver.Usage, error) {
	if b.root == nil {
		return driver.Usage{}, backend.ErrNotStarted
	}
	cpu, err := b.cpuTime()
	if b.closed.Load() { // the cgroup may be another tree's
		err = backend.ErrUsed
	}
	if err != nil {
		return driver.Usage{}, err
	}
	var usage driver.Usage
	if peak, known := b.peakMemory(); known {
		usage.PeakMemory, usage.MemoryCoverage = peak, driver.CoverageComplete
	} else {
		usage = backend.Partial(0, b.largestMember())
	}
	usage.CPUTime, usage.CPUCoverage = cpu-b.earlierCPU, driver.CoverageComplete
	return usage, nil
}

// cpuTime returns what all who were ever in the cgroup have used.
func (b *tree) cpuTime() (time.Duration, error) {
	if final := b.finalCPU.Load(); final != 0 {
		return time.Duration(final), nil
	}
	over := !b.Live()
	text, err := b.cgroup.files.read(b.dir, "cpu.stat")
	if err != nil {
		return 0, err
	}
	cpu := time.Duration(cgroupfs.Value(text, "usage_usec")) * time.Microsecond
	if over {
		b.finalCPU.Store(int64(cpu))
	}
	return cpu, nil
}

// peakMemory is not known without the memory controller, or before Linux 5.19.
func (b *tree) peakMemory() (peak int64, known bool) {
	if b.earlierCPU != 0 {
		return 0, false
	}
	peak, err := b.dir.Value("memory.peak", "")
	return peak, err == nil
}

// largestMember returns the most memory that any one member was seen to hold.
func (b *tree) largestMember() int64 {
	_, largest := b.root.Usage()
	pids, _ := b.Members()
	for _, pid := range pids {
		entry, _ := proctable.System.Lookup(pid)
		largest = max(largest, entry.Resident)
	}
	for {
		seen := b.resident.Load()
		if largest <= seen || b.resident.CompareAndSwap(seen, largest) {
			return max(largest, seen)
		}
	}
}
