//go:build !imitatemacos

package describe

import (
	"path/filepath"
	"strings"
	"time"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// maxKernelName is the length at which Linux cuts a program's name.
const maxKernelName = 15

// Process describes pid. It reports false if the process has exited.
func Process(pid int) (Info, bool) {
	entry, err := proctable.System.Lookup(pid)
	if err != nil || entry.Dead {
		return Info{Pid: pid}, !entry.Dead && !proctable.Gone(err)
	}
	if entry.Hidden() {
		return Info{Pid: pid}, true
	}
	return complete(entry, proctable.Arguments(pid), startOf(entry)), true
}

// Entries describes those of entries, read a moment ago, that have not exited. It
// reads one again only if its command line no longer agrees with it.
func Entries(entries []proctable.Entry) []Info {
	infos := make([]Info, 0, len(entries))
	starts := map[int64]time.Time{} // so that equals stay equal
	lines := make([][]string, len(entries))
	proctable.Spread(len(entries), func(i int) { lines[i] = proctable.Arguments(entries[i].Pid) })
	for i, e := range entries {
		if starts[e.Start].IsZero() {
			starts[e.Start] = startOf(e)
		}
		if args := lines[i]; len(args) > 0 && !e.Hidden() && strings.HasPrefix(filepath.Base(args[0]), e.Name) {
			infos = append(infos, complete(e, args, starts[e.Start]))
		} else if info, alive := Process(e.Pid); alive {
			infos = append(infos, info)
		}
	}
	return infos
}

func startOf(e proctable.Entry) time.Time { return time.Now().Add(-proctable.Age(e.ID)) }

func complete(e proctable.Entry, args []string, started time.Time) Info {
	if len(args) > 1 && strings.Contains(args[0], " ") && strings.Join(args[1:], "") == "" {
		args = args[:1] // a title, and its padding
	}
	info := Info{Pid: e.Pid, Parent: e.Parent, Name: e.Name, Args: args, Started: started}
	if len(args) > 0 && len(e.Name) == maxKernelName && strings.HasPrefix(filepath.Base(args[0]), e.Name) {
		info.Name = filepath.Base(args[0])
	}
	return info
}
