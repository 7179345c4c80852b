package witness

import "github.com/shirou/gopsutil/v3/process"

func observe(pid int) (birth int64, alive bool) {
	// This fails for an id that is free, or whose owner we may not open and so
	// did not start.
	birth, err := (&process.Process{Pid: int32(pid)}).CreateTime()
	if err != nil {
		return 0, false
	}
	// A process that has exited does not exist, even while a handle keeps its id.
	alive, err = process.PidExists(int32(pid))
	if err != nil {
		cannotTell(err)
	}
	return birth, alive
}
