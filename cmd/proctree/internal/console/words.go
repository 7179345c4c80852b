package console

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/goproctree/go-proctree/internal/printable"
	"github.com/goproctree/go-proctree/proctree"
)

// Leftovers says how many leftovers there were, and what became of them.
func Leftovers(r *proctree.Result) string {
	verb := "stopped"
	switch {
	case r.EndedBy == proctree.StepRelease:
		verb = "kept"
	case len(r.Survivors) > 0:
		verb = "found"
	}
	return verb + " " + Count(len(r.Leftovers), "leftover process", "leftover processes")
}

// Killed says how many members had to be killed.
func Killed(killed []proctree.Process) string {
	return "had to kill " + Count(len(killed), "process", "processes")
}

// Spared says how many programs were left running for the user.
func Spared(spared []proctree.Process) string {
	return "spared " + Count(len(spared), "program", "programs") + " of yours"
}

// Count writes a number with the right form of its noun.
func Count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

// List gives a line to each process.
func List(processes []proctree.Process) []string {
	lines := make([]string, len(processes))
	for i, p := range processes {
		lines[i] = p.String() + " " + CommandLine(p)
	}
	return lines
}

// Tree gives a line to each member, below its parent and indented further.
func Tree(members []proctree.Process, now time.Time) []string {
	members = slices.SortedFunc(slices.Values(members), func(a, b proctree.Process) int {
		if order := a.Started.Compare(b.Started); order != 0 {
			return order
		}
		return a.Pid - b.Pid
	})
	undrawn := make(map[int]bool)
	children := make(map[int][]proctree.Process)
	for _, p := range members {
		undrawn[p.Pid] = true
		children[p.Parent] = append(children[p.Parent], p)
	}
	tops := slices.DeleteFunc(slices.Clone(members), func(p proctree.Process) bool { return undrawn[p.Parent] })

	var lines []string
	var draw func(siblings []proctree.Process, depth int)
	draw = func(siblings []proctree.Process, depth int) {
		for _, p := range siblings {
			if undrawn[p.Pid] {
				delete(undrawn, p.Pid)
				lines = append(lines, fmt.Sprintf("%s%d  %s  %s", strings.Repeat("  ", depth), p.Pid, age(p, now), CommandLine(p)))
				draw(children[p.Pid], depth+1)
			}
		}
	}
	draw(tops, 0)
	draw(members, 0) // reused ids can make parent links form a loop
	return lines
}

func age(p proctree.Process, now time.Time) string {
	if p.Started.IsZero() {
		return "?"
	}
	return max(now.Sub(p.Started), 0).Round(100 * time.Millisecond).String()
}

// CommandLine is p's command line, cut to what is worth reading in a terminal.
func CommandLine(p proctree.Process) string {
	const longest = 500
	if len(p.Args) == 0 {
		return "[" + printable.Escape(p.Name) + "]"
	}
	line := printable.Command(p.Args)
	if len(line) > longest {
		return strings.ToValidUTF8(line[:longest], "") + "..."
	}
	return line
}

// Size writes a number of bytes in a binary unit.
func Size(bytes int64) string {
	size, units := float64(bytes), []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for size >= 1024 && len(units) > 1 {
		size, units = size/1024, units[1:]
	}
	return fmt.Sprintf("%.4g %s", size, units[0])
}

// Containers gives a line to each container.
func Containers(ids []string) []string {
	lines := make([]string, len(ids))
	for i, id := range ids {
		lines[i] = "container " + id
	}
	return lines
}

// StoppedContainer says that a container had to be stopped.
func StoppedContainer(id string) string {
	return "container " + id + " outlasted its client, and was told to stop"
}
