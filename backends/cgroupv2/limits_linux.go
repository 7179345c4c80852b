package cgroupv2

import (
	"fmt"
	"strconv"
	"time"

	"github.com/goproctree/go-proctree/internal/cgroup"
	"github.com/goproctree/go-proctree/internal/contract"
	"github.com/goproctree/go-proctree/internal/early/cgroupfs"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// The kernel's bounds on cpu.max, in microseconds, and on pids.max.
const (
	minQuota      = 1_000
	maxQuota      = 1 << 43
	defaultPeriod = 100_000
	maxPeriod     = 1_000_000
	maxProcesses  = 4 << 20
)

func enableLimits(parent cgroupfs.Dir, limits driver.Limits) error {
	var controllers []string
	if limits.Memory != 0 {
		controllers = append(controllers, "memory")
	}
	if limits.Processes != 0 {
		controllers = append(controllers, "pids")
	}
	if limits.CPUs != 0 {
		controllers = append(controllers, "cpu")
		if least := float64(minQuota) / maxPeriod; limits.CPUs < least {
			return fmt.Errorf("a limit of %v CPUs is below the least that Linux enforces, %v", limits.CPUs, least)
		}
	}
	if controllers == nil {
		return nil
	}
	return cgroup.Enable(parent, controllers)
}

func setLimits(dir cgroupfs.Dir, limits driver.Limits) (err error) {
	set := func(file, value string) {
		if err == nil {
			err = dir.Write(file, value)
		}
	}
	if limits.Memory != 0 {
		// Swap would be a way round the limit. A kernel without it lacks the file.
		if set("memory.swap.max", "0"); cgroupfs.Missing(err) {
			err = nil
		}
		set("memory.max", strconv.FormatInt(limits.Memory, 10))
		set("memory.oom.group", "1") // ends the tree, not one member of the kernel's choice
	}
	if limits.Processes != 0 {
		set("pids.max", strconv.Itoa(min(limits.Processes, maxProcesses)))
	}
	if limits.CPUs != 0 {
		period := float64(defaultPeriod)
		if limits.CPUs*period < minQuota {
			period = maxPeriod
		}
		set("cpu.max", fmt.Sprintf("%.0f %.0f", min(limits.CPUs*period, maxQuota), period))
	}
	return err
}

func (b *backend) LimitHit() driver.Limit {
	happened := func(file, event string) bool {
		count, _ := b.dir.Value(file, event)
		return count > 0
	}
	switch {
	case b.limits.Memory != 0 && happened("memory.events.local", "oom") && happened("memory.events", "oom_kill"):
		return driver.LimitMemory
	case b.limits.Processes != 0 && happened("pids.events", "max"):
		return driver.LimitProcesses
	}
	return ""
}

func (b *backend) Usage() (driver.Usage, error) {
	if b.root == nil {
		return driver.Usage{}, contract.ErrNotStarted
	}
	micros, err := b.dir.Value("cpu.stat", "usage_usec")
	if err != nil {
		return driver.Usage{}, err
	}
	var usage driver.Usage
	if peak, err := b.dir.Value("memory.peak", ""); err == nil {
		usage.PeakMemory, usage.MemoryCoverage = peak, driver.CoverageComplete
	} else { // no memory controller, or Linux before 5.19
		usage = contract.Partial(0, b.largestMember())
	}
	usage.CPUTime, usage.CPUCoverage = time.Duration(micros)*time.Microsecond, driver.CoverageComplete
	return usage, nil
}

// largestMember returns the most memory that any one member was seen to hold.
func (b *backend) largestMember() int64 {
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
