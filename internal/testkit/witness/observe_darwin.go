package witness

import (
	"errors"

	"golang.org/x/sys/unix"
)

// observe asks the kernel itself, because on macOS gopsutil runs ps for a status.
func observe(pid int) (birth int64, alive bool) {
	const zombie, exiting = 5, 0x2000 // SZOMB and P_WEXIT in sys/proc.h
	procs, err := unix.SysctlKinfoProcSlice("kern.proc.pid", pid)
	if err != nil && !errors.Is(err, unix.ESRCH) {
		cannotTell(err)
	}
	if len(procs) == 0 {
		return 0, false
	}
	p := procs[0].Proc
	return p.P_starttime.Nano(), p.P_stat != zombie && p.P_flag&exiting == 0
}
