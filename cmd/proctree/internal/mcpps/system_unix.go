//go:build unix

package mcpps

import (
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/procinfo"
)

func listProcesses() ([]process, error) {
	snapshot, err := proctable.System.Scan(proctable.Query{})
	var table []process
	for _, e := range snapshot.Entries {
		if !e.Dead {
			p := process{pid: e.Pid, resident: e.Resident, program: proctable.Program(e.Pid, e.Name)}
			p.words, p.dir = proctable.Arguments(e.Pid), proctable.Directory(e.Pid)
			p.variable = func(name string) string { return proctable.Variable(e.Pid, name) }
			table = append(table, p)
		}
	}
	return table, err
}

// isStrangers reports whether pid is another user's.
func isStrangers(pid int) bool { return pid > 0 && syscall.Kill(pid, 0) == syscall.EPERM }

func peersOf(pid int) (stdin, stdout proctable.Peer) { return peerAt(pid, 0), peerAt(pid, 1) }

func peerAt(pid, fd int) proctable.Peer {
	if proctable.PipeAt(pid, fd).IsPath() { // a named pipe can get a new peer, so it proves nothing
		return proctable.NoPeer
	}
	return procinfo.FlowAt(pid, fd).Peer
}
