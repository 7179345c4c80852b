//go:build unix

package mcpps

import (
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

func listProcesses() ([]process, error) {
	snapshot, err := proctable.System.Scan(proctable.Query{})
	var table []process
	for _, e := range snapshot.Entries {
		if !e.Dead {
			p := process{pid: e.Pid, resident: e.Resident, program: programOf(e)}
			p.words, p.dir = commandOf(e.Pid)
			p.variable = func(name string) string { return proctable.Variable(e.Pid, name) }
			table = append(table, p)
		}
	}
	return table, err
}

// isStrangers reports whether pid is another user's.
func isStrangers(pid int) bool { return pid > 0 && syscall.Kill(pid, 0) == syscall.EPERM }
