package describe

import (
	"errors"
	"time"

	"github.com/shirou/gopsutil/v3/process"
	"golang.org/x/sys/windows"
)

// Process describes pid. It reports false if the process has exited.
func Process(pid int) (Info, bool) {
	info := Info{Pid: pid}
	p, err := process.NewProcess(int32(pid))
	if errors.Is(err, process.ErrorProcessNotRunning) {
		return info, false
	}
	parent, _ := p.Ppid()
	info.Parent = int(parent)
	info.Name, _ = p.Name()
	line, _ := p.Cmdline()
	info.Args, _ = windows.DecomposeCommandLine(line) // gopsutil would split at every space
	if ms, err := p.CreateTime(); err == nil {
		info.Started = time.UnixMilli(ms)
	}
	return info, true
}
