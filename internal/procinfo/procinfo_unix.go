//go:build darwin || freebsd || linux || netbsd || openbsd

package procinfo

import (
	"path/filepath"
	"strings"
	"time"

	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/ports"
)

// linuxName is the length at which Linux cuts a program's name.
const linuxName = 15

// Describe reports false if the process has exited.
func Describe(pid int) (Info, bool) {
	e, err := proctable.System.Lookup(pid)
	if err != nil || e.Dead || e.Hidden() {
		return Info{Pid: pid}, !e.Dead && !proctable.Gone(err)
	}
	return infoOf(e, proctable.Arguments(pid), proctable.Started(e.ID)), true
}

func infoOf(e proctable.Entry, args []string, started time.Time) Info {
	if len(args) > 1 && strings.Contains(args[0], " ") && strings.Join(args[1:], "") == "" {
		args = args[:1] // a title, and its padding
	}
	info := Info{Pid: e.Pid, Parent: e.Parent, Name: e.Name, Args: args, Started: started}
	if proctable.OS == "linux" && len(e.Name) == linuxName && agree(e, args) {
		info.Name = filepath.Base(args[0])
	}
	return info
}

// agree reports whether a command line begins with the program that e names.
func agree(e proctable.Entry, args []string) bool {
	return len(args) > 0 && strings.HasPrefix(filepath.Base(args[0]), e.Name)
}

// Program returns the name of the file that a process runs, or "?". Unlike its
// Name on Linux, the process cannot change that.
func Program(info Info) string {
	if path := proctable.Program(info.Pid, info.Name); path != "" {
		return filepath.Base(path)
	}
	return "?"
}

// UsageOf answers for at least those of pids that exist.
func UsageOf(pids []int) (map[int]Usage, error) {
	used := make(map[int]Usage, len(pids))
	for _, pid := range pids {
		if e, err := proctable.System.Lookup(pid); err == nil {
			used[pid] = Usage{e.CPU, e.Resident}
		} else if !proctable.Gone(err) {
			return nil, err
		}
	}
	return used, nil
}

// MemoryShare returns pid's own part of its resident memory, where the system tells.
func MemoryShare(pid int, resident int64) int64 { return proctable.MemoryShare(pid, resident) }

// FlowAt is [proctable.FlowAt], and also knows the Unix sockets that Node gives its
// children in place of pipes.
func FlowAt(pid, fd int) proctable.Flow {
	flow := proctable.FlowAt(pid, fd)
	if flow.Peer == proctable.NoPeer {
		flow.Peer = ports.PeerAt(pid, fd)
	}
	return flow
}
