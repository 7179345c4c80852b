//go:build !linux && !darwin && !windows

package witness

import (
	"runtime"
	"slices"

	"github.com/shirou/gopsutil/v3/process"
)

// observe cannot tell the owners of an id apart on OpenBSD, where gopsutil has
// no start time, and cannot work on NetBSD, which gopsutil does not support.
func observe(pid int) (birth int64, alive bool) {
	p := &process.Process{Pid: int32(pid)}
	status, err := p.Status()
	if err == nil && runtime.GOOS != "openbsd" {
		birth, err = p.CreateTime()
	}
	if err != nil {
		if exists, existsErr := process.PidExists(p.Pid); exists || existsErr != nil {
			cannotTell(err)
		}
		return 0, false
	}
	return birth, !slices.Contains(status, process.Zombie)
}
