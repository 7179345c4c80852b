package jobobject

import (
	"errors"
	"fmt"
	"math"

	"golang.org/x/sys/windows"

	"github.com/goproctree/go-proctree/proctree/driver"
)

type extendedLimits = windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION

// cpuRate is JOBOBJECT_CPU_RATE_CONTROL_INFORMATION.
type cpuRate struct {
	flags uint32
	rate  uint32 // the share of all processors, in parts of fullRate
}

const (
	fullRate    = 10000
	rateEnabled = 0x1 // JOB_OBJECT_CPU_RATE_CONTROL_ENABLE
	rateHardCap = 0x4 // JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP
)

// settings are what a job is told before its root exists.
type settings struct {
	limits extendedLimits
	cpu    cpuRate // zero is no cap
}

func newSettings(want driver.Limits, allowBreakaway bool, processors uint32) (settings, error) {
	var s settings
	if want.Memory < 0 || want.Processes < 0 || want.CPUs < 0 || math.IsNaN(want.CPUs) {
		return s, fmt.Errorf("invalid limits %+v", want)
	}
	basic := &s.limits.BasicLimitInformation
	basic.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if allowBreakaway {
		basic.LimitFlags |= windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK
	}
	if want.Memory > 0 {
		basic.LimitFlags |= windows.JOB_OBJECT_LIMIT_JOB_MEMORY
		s.limits.JobMemoryLimit = uintptr(min(uint64(want.Memory), math.MaxUint))
	}
	if want.Processes > 0 {
		basic.LimitFlags |= windows.JOB_OBJECT_LIMIT_ACTIVE_PROCESS
		basic.ActiveProcessLimit = uint32(min(uint64(want.Processes), math.MaxUint32))
	}
	if want.CPUs > 0 {
		rate := math.Round(want.CPUs / float64(processors) * fullRate)
		if rate < 1 {
			return s, fmt.Errorf("the least CPU limit on this machine is %g", float64(processors)/fullRate)
		}
		s.cpu = cpuRate{flags: rateEnabled | rateHardCap, rate: uint32(min(rate, fullRate))}
	}
	return s, nil
}

var errLimitsIgnored = errors.New("this system accepts a job's limits without keeping them; they need real Windows")

// apply gives the job its settings, and reads the limits back so that none is
// dropped in silence.
func (j *job) apply(s settings) error {
	if err := set(j, windows.JobObjectExtendedLimitInformation, s.limits); err != nil {
		return err
	}
	const bounds = windows.JOB_OBJECT_LIMIT_JOB_MEMORY | windows.JOB_OBJECT_LIMIT_ACTIVE_PROCESS
	if want := s.limits.BasicLimitInformation.LimitFlags & bounds; want != 0 {
		got, err := get[extendedLimits](j, windows.JobObjectExtendedLimitInformation)
		if err != nil || got.BasicLimitInformation.LimitFlags&want != want {
			return errLimitsIgnored
		}
	}
	if s.cpu == (cpuRate{}) {
		return nil
	}
	if err := set(j, windows.JobObjectCpuRateControlInformation, s.cpu); err != nil {
		return fmt.Errorf("limit CPUs: %w", err)
	}
	if got, err := get[cpuRate](j, windows.JobObjectCpuRateControlInformation); err != nil || got.flags&rateEnabled == 0 {
		return errLimitsIgnored
	}
	return nil
}

// lift undoes s. A process cannot be taken out of a job, but a job without
// settings does nothing to it.
func (j *job) lift(s settings) error {
	if s.cpu != (cpuRate{}) {
		if err := set(j, windows.JobObjectCpuRateControlInformation, cpuRate{}); err != nil {
			return err
		}
	}
	var none extendedLimits
	none.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK
	return set(j, windows.JobObjectExtendedLimitInformation, none)
}

// The notices that a job posts when it refuses something: JOB_OBJECT_MSG_*.
const (
	noticeProcessLimit = 3
	noticeMemoryLimit  = 10
)

// onNotice acts on a notice from the job. Windows only fails the allocation
// that passes a memory limit, so ending the tree is up to us. The notices of the
// jobs nested in ours come here too, and do not say whose they are.
func (b *tree) onNotice(notice uint32) {
	switch limits := b.cfg.Limits; {
	case notice == noticeProcessLimit && limits.Processes > 0:
		b.hitProcesses.Store(true)
	case notice == noticeMemoryLimit && limits.Memory > 0:
		if usage, _ := b.job.usage(); farBelow(usage, limits.Memory) {
			return
		}
		b.hitMemory.Store(true)
		if b.Live() {
			_ = b.killOnce() // on failure the limit still holds
		}
	}
}

// farBelow reports whether a tree has never come near its memory limit, so that a
// refusal was an inner job's. The peak need not count what was refused.
func farBelow(usage driver.Usage, limit int64) bool {
	return usage.MemoryCoverage == driver.CoverageComplete && usage.PeakMemory < limit/2
}

// LimitHit implements [driver.LimitReporter].
func (b *tree) LimitHit() driver.Limit {
	if b.notices != nil {
		b.notices.flush() // a root can die of a refusal before its notice is read
	}
	switch {
	case b.hitMemory.Load():
		return driver.LimitMemory
	case b.hitProcesses.Load():
		return driver.LimitProcesses
	}
	return ""
}
