//go:build !imitatemacos

package proctable

import (
	"slices"

	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// Effort returns a number that changes when e works. Linux counts processor time coarsely, so
// this adds what e has written, and one for so many wake-ups. Those do not count if it has
// threads, and so perhaps a runtime's timers.
func Effort(e Entry, wakeUps int64) int64 {
	io, _ := rawfile.Read(procPath(e.Pid, "io"), nil) // it may have gone
	status, _ := rawfile.Read(procPath(e.Pid, "status"), nil)
	effort := int64(e.CPU) + numberAfter(io, "wchar:")
	if numberAfter(status, "Threads:") == 1 {
		effort += numberAfter(status, "voluntary_ctxt_switches:") / wakeUps
	}
	return effort
}

// numberAfter reads a line that is a name, a space or tab, and a number.
func numberAfter(text []byte, name string) int64 {
	lines := split(text, '\n')
	at := slices.IndexFunc(lines, func(line string) bool { return len(line) > len(name) && line[:len(name)] == name })
	if at < 0 {
		return 0
	}
	n, _ := rawfile.Number(lines[at][len(name)+1:])
	return n
}
