package cgroupv2

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/goproctree/go-proctree/internal/backend/cgroup"
	"github.com/goproctree/go-proctree/internal/early/cgroupfs"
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
	if err := cgroup.Enable(parent, controllers); err != nil {
		return cgroup.Advise(err)
	}
	return nil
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

// CheckLimits reports a limit that is no longer set. Disabling a controller above
// the tree removes its files, and enabling it again brings back "max".
func (b *tree) CheckLimits() error {
	for _, limit := range []struct {
		name, file string
		set        bool
	}{
		{"memory", "memory.max", b.limits.Memory != 0},
		{"processes", "pids.max", b.limits.Processes != 0},
		{"CPUs", "cpu.max", b.limits.CPUs != 0},
	} {
		if !limit.set {
			continue
		}
		if text, err := b.dir.Read(limit.file); cgroupfs.Missing(err) || bytes.HasPrefix(text, []byte("max")) {
			return fmt.Errorf("the limit on %s was lost while the tree ran: its %s was reset or removed, "+
				"as happens in a cgroup that systemd has not delegated", limit.name, limit.file)
		}
	}
	return nil
}

func (b *tree) LimitHit() driver.Limit {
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
