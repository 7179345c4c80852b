//go:build darwin || freebsd || netbsd || openbsd || (linux && imitatemacos)

package describe

import (
	"time"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// Process describes pid. It reports false if the process has exited. It does
// without gopsutil, which would run ps on macOS and knows nothing on NetBSD.
func Process(pid int) (Info, bool) {
	entry, err := proctable.System.Lookup(pid)
	args, started := proctable.Describe(pid)
	info := Info{Pid: pid, Parent: entry.Parent, Name: entry.Name, Args: args}
	if started != 0 {
		info.Started = time.UnixMicro(started)
	}
	return info, !proctable.Gone(err) && !entry.Dead
}
