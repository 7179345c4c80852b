package mcpps

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/console"
	"github.com/goproctree/go-proctree/internal/printable"
)

// say prints a line that holds other people's text.
func say(format string, args ...any) { fmt.Println(printable.Escape(fmt.Sprintf(format, args...))) }

func printServers(servers []*server, copies []*running) {
	if len(servers) == 0 {
		say("No servers are configured. Name a file with --config.")
		return
	}
	file := ""
	for _, s := range servers {
		if s.File != file {
			file = s.File
			say("%s (%s)", cmp.Or(s.Host, "Unknown host"), s.File)
		}
		name := s.Name
		if s.Project != "" {
			name += " (in " + s.Project + ")"
		}
		say("  %s: %s", name, s.describe())
		for _, c := range s.Copies {
			switch {
			case s.Protected && !c.Protected:
				say("    %s; this copy has no wrapper", c.describe())
			case s.OnDemand && !c.OnDemand:
				say("    %s; this copy is not on demand", c.describe())
			default:
				say("    %s", c.describe())
			}
			c.printMembers("      ")
		}
	}
	fmt.Println()
	if orphans := withState(copies, orphan); len(orphans) > 0 {
		say("'proctree mcp clean' would end %s.", total(orphans))
	}
	count := console.Count(len(copies), "copy", "copies")
	if asleep, _ := partition(copies, func(c *running) bool { return c.Asleep }); len(asleep) > 0 {
		count += fmt.Sprintf(" (%d asleep)", len(asleep))
	}
	processes, memory := usage(copies)
	say("Total: %s, %s, %s of memory.", count, console.Count(processes, "process", "processes"), console.Size(memory))
}

func (s *server) describe() string {
	var facts []string
	switch {
	case s.words == nil:
		return cmp.Or(s.Error, s.Skipped)
	case s.Error != "":
		facts = append(facts, "BROKEN: "+s.Error)
	case s.Protected:
		facts = append(facts, "protected")
	default:
		facts = append(facts, "not protected")
	}
	if s.OnDemand {
		facts = append(facts, "on demand")
	}
	if s.Skipped != "" {
		facts = append(facts, s.Skipped)
	}
	if len(s.Copies) == 0 && s.Error == "" {
		facts = append(facts, "not running")
	}
	return strings.Join(facts, ", ")
}

func printCopies(title string, copies []*running) {
	if len(copies) > 0 {
		say("%s", title)
	}
	for _, c := range copies {
		s := c.servers[0]
		say("  %s (%s): %s", s.Name, cmp.Or(s.Host, s.File), c.describe())
		c.printMembers("    ")
	}
}

func (c *running) describe() string {
	verdict := map[state]string{inUse: "in use", orphan: "orphan: its host is gone", suspect: "suspect: " + c.Reason}[c.State]
	if c.HeldBy != nil {
		verdict += fmt.Sprintf(", held by %s %d", c.HeldBy.Name, c.HeldBy.Pid)
	}
	if c.Asleep {
		verdict = "asleep, " + verdict
	}
	age := "?"
	if !c.Started.IsZero() {
		age = max(time.Since(c.Started), 0).Round(time.Second).String()
	}
	return fmt.Sprintf("pid %d, age %s, %s, %s", c.Pid, age, console.Size(c.Memory), verdict)
}

func (c *running) printMembers(indent string) {
	const most = 8
	list := names(c.Processes[:min(most, len(c.Processes))])
	if len(c.Processes) > most {
		list += ", ..."
	}
	say("%s%s: %s", indent, console.Count(len(c.Processes), "process", "processes"), list)
	if len(c.Spared) > 0 {
		say("%sspared: %s", indent, names(c.Spared))
	}
}

// printEnd says what a stop had to kill, and what it spared that was not yet listed.
func (c *running) printEnd() {
	if killed := asMembers(c.tree.Killed(), nil); len(killed) > 0 {
		say("Had to kill, in %s: %s", c.servers[0].Name, names(killed))
	}
	listed := func(p member) bool {
		return slices.ContainsFunc(c.Spared, func(m member) bool { return m.Pid == p.Pid })
	}
	if fresh := slices.DeleteFunc(asMembers(c.tree.Spared(), nil), listed); len(fresh) > 0 {
		say("Spared, in %s: %s", c.servers[0].Name, names(fresh))
	}
}

func names(members []member) string {
	list := make([]string, len(members))
	for i, m := range members {
		list[i] = fmt.Sprintf("%s %d", m.Name, m.Pid)
	}
	return strings.Join(list, ", ")
}

// usage counts each process once, though one copy may run inside another.
func usage(copies []*running) (processes int, memory int64) {
	counted := map[int]bool{}
	for _, c := range copies {
		for _, m := range c.Processes {
			if !counted[m.Pid] {
				counted[m.Pid], memory = true, memory+m.Memory
			}
		}
	}
	return len(counted), memory
}

func total(copies []*running) string {
	processes, memory := usage(copies)
	count := console.Count(len(copies), "orphan", "orphans")
	if len(withState(copies, suspect)) > 0 {
		count = console.Count(len(copies), "copy", "copies")
	}
	return fmt.Sprintf("%s (%s, %s)", count, console.Count(processes, "process", "processes"), console.Size(memory))
}
