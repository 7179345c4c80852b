package procinfo

import (
	"errors"
	"os"

	"github.com/goproctree/go-proctree/internal/winproc"
)

// Describe reports false if the process has exited.
func Describe(pid int) (Info, bool) {
	p, err := winproc.Open(pid)
	if errors.Is(err, os.ErrProcessDone) {
		return Info{Pid: pid}, false
	} else if err != nil {
		return describeUnopened(pid)
	}
	defer p.Close()
	return infoOf(p.Entry(), winproc.Arguments(pid)), p.Alive()
}

// describeUnopened uses the whole table, which also lists the system's own processes.
func describeUnopened(pid int) (Info, bool) {
	entries, err := winproc.Snapshot()
	for _, e := range entries {
		if e.Pid == pid {
			return infoOf(e, nil), true
		}
	}
	return Info{Pid: pid}, err != nil
}

func infoOf(e winproc.Entry, args []string) Info {
	return Info{Pid: e.Pid, Parent: e.Parent, Name: e.Name, Args: args, Started: e.Started()}
}

// Program returns the name of the file that a process runs.
func Program(info Info) string { return info.Name }

// UsageOf answers for every process, which costs no more.
func UsageOf([]int) (map[int]Usage, error) {
	entries, err := winproc.Snapshot()
	used := make(map[int]Usage, len(entries))
	for _, e := range entries {
		used[e.Pid] = Usage{e.CPU, e.Resident}
	}
	return used, err
}

// MemoryShare cannot tell which pages of a working set are shared.
func MemoryShare(_ int, resident int64) int64 { return resident }
