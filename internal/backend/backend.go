// Package backend holds the parts of the driver contract that our backends
// fulfil in the same way.
package backend

import (
	"errors"
	"fmt"
	"time"

	"github.com/goproctree/go-proctree/proctree/driver"
)

// Unavailable marks why a driver cannot serve. A shortage of descriptors,
// processes or memory stays a plain error: it passes, and must not quietly cost
// the tree a guarantee.
func Unavailable(why error) error {
	if Shortage(why) {
		return why
	}
	return fmt.Errorf("%w: %w", driver.ErrUnavailable, why)
}

// RefuseLimits is for a driver that can enforce none.
func RefuseLimits(cfg driver.Config) error {
	if cfg.Limits == (driver.Limits{}) {
		return nil
	}
	return Unavailable(errors.New("limits need a cgroup or a job object"))
}

// Partial returns a Usage of lower bounds, in which a zero is unknown.
func Partial(cpu time.Duration, resident int64) driver.Usage {
	usage := driver.Usage{CPUTime: cpu, PeakMemory: resident}
	if cpu > 0 {
		usage.CPUCoverage = driver.CoveragePartial
	}
	if resident > 0 {
		usage.MemoryCoverage = driver.CoveragePartial
	}
	return usage
}
