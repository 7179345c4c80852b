package mcpps

import (
	"slices"

	"github.com/goproctree/go-proctree/internal/mcpfile"
)

// Entries of different names may run the same server. What tells their copies apart is here.

// A setting is how an entry has its server started.
type setting struct {
	written []string // the whole command line
	dir     string   // "" leaves it to the host
	env     map[string]string
}

// fit ranks s as the entry that c was started from, by evidence of falling weight.
// It returns nil if c lacks one of its variables.
func (s setting) fit(c *running, onDemand bool) []int {
	variables := 0
	for name, value := range s.env {
		has := c.variable(name)
		if !match(value, has) {
			return nil
		}
		variables += oneIf(has != "")
	}
	within := slices.ContainsFunc(mcpfile.Ancestors(c.dir), func(dir string) bool { return sameFile(dir, s.dir) })
	return []int{
		oneIf(onDemand == c.OnDemand), variables, oneIf(matchAll(s.written[1:], c.written[1:])),
		oneIf(sameFile(s.dir, c.dir)), oneIf(within), oneIf(s.dir == ""),
	}
}

func oneIf(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// names returns those of the entries that fit c best. It returns none if c has the variables of none.
func (c *running) names() (names []string) {
	var best []int
	for _, s := range c.matches {
		for _, setting := range s.settings {
			switch fit := setting.fit(c, s.OnDemand); {
			case slices.Compare(fit, best) > 0:
				best, names = fit, []string{s.Name}
			case fit != nil && slices.Equal(fit, best) && !slices.Contains(names, s.Name):
				names = append(names, s.Name)
			}
		}
	}
	return names
}
