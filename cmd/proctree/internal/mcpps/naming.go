package mcpps

import (
	"slices"
	"strings"

	"github.com/goproctree/go-proctree/internal/mcpfile"
)

// Entries of different names may run the same server. What tells their copies apart is here.

// A setting is how an entry has its server started.
type setting struct {
	written  []string // the whole command line
	dir      string   // "" leaves it to the host
	namesDir bool
	env      map[string]string
}

// fit ranks s as the entry that c was started from, by evidence of falling weight.
// It returns nil if c lacks one of its variables, or runs outside the directory that it names.
func (s setting) fit(c *running, onDemand bool) []int {
	variables := 0
	for name, value := range s.env {
		has := c.variable(name)
		fits := match(value, has)
		if !fits && !strings.EqualFold(name, "PATH") { // which is often made from the host's own
			return nil
		}
		variables += oneIf(fits && has != "")
	}
	within := slices.ContainsFunc(mcpfile.Ancestors(c.dir), func(dir string) bool { return sameFile(dir, s.dir) })
	if s.namesDir && c.dir != "" && !within && !strings.Contains(s.dir, wildcard) {
		return nil
	}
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

// names returns those of the entries that fit c best. It returns none if none fits.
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

// candidates leaves out the entries that an on-demand wrapper does not fit, unless that is all of them.
func (c *running) candidates() []*server {
	fitting := slices.DeleteFunc(slices.Clone(c.matches), func(s *server) bool {
		return c.OnDemand && !slices.ContainsFunc(s.settings, func(setting setting) bool { return setting.fit(c, s.OnDemand) != nil })
	})
	if len(fitting) == 0 {
		return c.matches
	}
	return fitting
}
