//go:build darwin || linux

package mcpps

import (
	"slices"
	"strings"
	"sync"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// A stream is a pipe in its place as a process's stdin or stdout.
type stream struct {
	fd   int
	pipe proctable.PipeID
}

// streamsOf leaves out a stdout that leads to stderr, which a host's children may all share.
func streamsOf(pid int) (streams []stream) {
	stderr := proctable.PipeAt(pid, 2)
	for fd := range 2 {
		if pipe := proctable.PipeAt(pid, fd); pipe != "" && !pipe.IsPath() && pipe != stderr {
			streams = append(streams, stream{fd, pipe})
		}
	}
	return streams
}

// adoptDetached adds to each orphan the processes that have lost their parent, but are in the group
// that it leads, or have left its group and kept its stdin or stdout. A host makes those pipes for one
// server. The other jobs of a script that started it would have them too, but stay in the script's
// group. A marker, or a session that the orphan does not lead, may be the host's, and proves nothing.
func adoptDetached(found []*running, resident map[int]int64) {
	orphans := withState(found, orphan)
	if len(orphans) == 0 {
		return
	}
	all := newSharing(found)
	var adopting sync.WaitGroup // at once, to share the scans
	for _, c := range orphans {
		if detached, kin := all.detachedFrom(c); len(detached) > 0 {
			adopting.Go(func() {
				c.tree.Adopt(detached, kin)
				_ = c.list(resident) // the table was read a moment ago
			})
		}
	}
	adopting.Wait()
}

// sharing says who has which stream.
type sharing struct {
	sharers map[stream][]proctable.Entry // oldest first
	groups  map[int][]proctable.Entry
	entries map[int]proctable.Entry
	copies  map[int]*running
}

func newSharing(found []*running) sharing {
	all := sharing{map[stream][]proctable.Entry{}, map[int][]proctable.Entry{}, map[int]proctable.Entry{}, map[int]*running{}}
	for _, e := range oldestFirst() {
		all.entries[e.Pid], all.groups[e.Group] = e, append(all.groups[e.Group], e)
		for _, s := range streamsOf(e.Pid) {
			all.sharers[s] = append(all.sharers[s], e)
		}
	}
	for _, c := range found {
		all.copies[c.Pid] = c
	}
	return all
}

// detachedFrom also returns c's kin: all that have its group or one of its streams. It returns none
// if an older process or another server is among those, which were then not made for c alone.
func (all sharing) detachedFrom(c *running) (detached []proctable.ID, kin []proctable.Entry) {
	root := all.entries[c.Pid]
	kin = slices.Clone(all.groups[c.Pid])
	for _, s := range streamsOf(c.Pid) {
		kin = append(kin, all.sharers[s]...)
	}
	isOlder := func(e proctable.Entry) bool { return byAge(e, root) < 0 }
	for _, e := range kin {
		switch parent, other := all.entries[e.Parent], all.copies[e.Pid]; {
		case c.has(e.Pid), e.Pid == root.Parent && runsOneCommand(e.Pid):
		case root.Pid == 0, isOlder(e), other != nil && !c.sharesServerWith(other):
			return nil, nil
		case e.Group == root.Group && e.Group != root.Pid:
		case e.Parent == 1, parent.Pid != 0 && isOlder(parent):
			detached = append(detached, e.ID)
		}
	}
	return detached, kin
}

// runsOneCommand reports whether pid is a shell that starts nothing else, as that of npx is.
func runsOneCommand(pid int) bool {
	words := proctable.Arguments(pid)
	return len(words) == 3 && isShell(words[0]) && words[1] == "-c" && !strings.ContainsAny(words[2], ";&|(`\n")
}
