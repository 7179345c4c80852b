package ps

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"golang.org/x/text/width"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/console"
	"github.com/goproctree/go-proctree/internal/ports"
	"github.com/goproctree/go-proctree/proctree"
)

const (
	// maxDepth is the depth beyond which a process is indented no further.
	maxDepth = 16
	// maxPorts is how many of a process's ports the table has room for.
	maxPorts = 4
)

// A node is a process in its place in a drawing.
type node struct {
	process proctree.Process
	depth   int
	branch  string // the lines that lead to it
}

// arrange puts each member below its parent, or below the root if its parent is
// not among them, as a daemon's is not.
func arrange(root int, members []proctree.Process) (nodes []node) {
	undrawn := map[int]bool{}
	for _, p := range members {
		undrawn[p.Pid] = true
	}
	children := map[int][]proctree.Process{}
	var tops []proctree.Process
	for _, p := range members {
		switch {
		case p.Pid == root:
			tops = append(tops, p)
		case undrawn[p.Parent]:
			children[p.Parent] = append(children[p.Parent], p)
		default:
			children[root] = append(children[root], p)
		}
	}
	var add func(p proctree.Process, depth int, branch, indent string)
	add = func(p proctree.Process, depth int, branch, indent string) {
		if !undrawn[p.Pid] {
			return
		}
		delete(undrawn, p.Pid)
		nodes = append(nodes, node{p, depth, branch})
		for i, child := range children[p.Pid] {
			fork, trunk := "├─ ", "│  "
			if i == len(children[p.Pid])-1 {
				fork, trunk = "└─ ", "   "
			}
			if depth >= maxDepth {
				trunk = ""
			}
			add(child, depth+1, indent+fork, indent+trunk)
		}
	}
	for _, p := range slices.Concat(tops, members) { // the rest too, in case the root has just exited
		add(p, 0, "", "")
	}
	return nodes
}

// draw returns the table, with no line wider than columns, unless that is 0.
func draw(rows []row, columns int) string {
	var table, fitted strings.Builder
	w := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "PID\tAGE\tMEMORY\tCPU\tPORTS\tCOMMAND")
	for _, r := range rows {
		fmt.Fprintf(w, "%d\t%s\t%s\t%s\t%s\t%s%s\n", r.Pid, cell(r.AgeSeconds, span), cell(r.MemoryBytes, console.Size),
			cell(r.CPUSeconds, span), portList(r.Bound), r.branch, console.CommandLine(r.process))
	}
	_ = w.Flush() // a Builder never fails
	for line := range strings.Lines(table.String()) {
		fitted.WriteString(fit(strings.TrimSuffix(line, "\n"), columns) + "\n")
	}
	return fitted.String()
}

func cell[T int64 | float64](value *T, format func(T) string) string {
	if value == nil {
		return "?"
	}
	return format(*value)
}

// span writes a time in at most two units.
func span(seconds float64) string {
	const day = 24 * time.Hour
	switch d := time.Duration(seconds * float64(time.Second)); {
	case d < time.Minute:
		return fmt.Sprintf("%.1fs", seconds)
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", d/time.Minute, d%time.Minute/time.Second)
	case d < day:
		return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
	default:
		return fmt.Sprintf("%dd%02dh", d/day, d%day/time.Hour)
	}
}

func portList(bound []binding) string {
	switch {
	case bound == nil:
		return "?"
	case len(bound) == 0:
		return "-"
	}
	var words []string
	for _, b := range bound[:min(len(bound), maxPorts)] {
		word := strconv.Itoa(int(b.Port))
		if b.Protocol == ports.UDP {
			word += "/udp"
		}
		words = append(words, word)
	}
	if len(bound) > maxPorts {
		words = append(words, "+"+strconv.Itoa(len(bound)-maxPorts))
	}
	return strings.Join(words, ",")
}

func fit(line string, columns int) string {
	if columns <= 0 {
		return line
	}
	used, cut := 0, 0 // cut leaves a column for the ellipsis
	for i, r := range line {
		if used < columns {
			cut = i
		}
		used++
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			used++
		}
		if used > columns {
			return line[:cut] + "…"
		}
	}
	return line
}
