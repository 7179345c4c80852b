package mcpconfig

import (
	"fmt"
	"maps"
	"slices"

	"github.com/goproctree/go-proctree/internal/mcpfile"
)

// A definition is the entry that counts for a name.
type definition struct {
	mcpfile.Server
	skipped  string // why it is not to be started
	disabled bool
}

// findDefinitions returns one definition for each name, in the file's order.
func findDefinitions(doc *mcpfile.Document, space workspace) ([]definition, error) {
	servers, err := doc.Servers()
	if err != nil {
		return nil, (*Error)(err)
	}
	project := new(mcpfile.Node)
	elsewhere := map[*mcpfile.Node]string{} // one reason for all of a project's servers
	for _, p := range doc.Root.Get("projects").Members() {
		if space.is(p.Name) {
			project = p
		} else {
			elsewhere[p] = fmt.Sprintf("belongs to the project %#.200q", p.Name)
		}
	}
	// Projects come first, so the user's servers replace other projects' own.
	byName := map[string]mcpfile.Server{}
	for _, s := range servers {
		if byName[s.Name].Project != project || s.Project == project {
			byName[s.Name] = s
		}
	}

	off := setOf(project.Get("disabledMcpServers"))
	excluded := setOf(doc.Root.Get("mcp").Get("excluded"))
	allowed := setOf(doc.Root.Get("mcp").Get("allowed"))
	var definitions []definition
	for _, s := range slices.SortedFunc(maps.Values(byName), func(a, b mcpfile.Server) int { return a.Start - b.Start }) {
		d := definition{Server: s, disabled: true}
		switch {
		case off[s.Name]:
			d.skipped = "disabled for this project"
		case excluded[s.Name]:
			d.skipped = "disabled by mcp.excluded"
		case len(allowed) > 0 && !allowed[s.Name]:
			d.skipped = "disabled: not in mcp.allowed"
		case elsewhere[s.Project] != "":
			d.skipped = elsewhere[s.Project]
		case s.Get("disabled").Text == "true", s.Get("enabled").Text == "false":
			d.skipped = "disabled"
		default:
			d.skipped, d.disabled = s.NotOurs(), false
		}
		definitions = append(definitions, d)
	}
	return definitions, nil
}

func setOf(list *mcpfile.Node) map[string]bool {
	set := map[string]bool{}
	for _, text := range list.Texts() {
		set[text] = true
	}
	return set
}
