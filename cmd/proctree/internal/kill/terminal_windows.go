package kill

import (
	"slices"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/ps"
	"github.com/goproctree/go-proctree/internal/early/known"
	"github.com/goproctree/go-proctree/proctree"
)

// withTerminal returns the host of a pseudoconsole that a member made.
func withTerminal(tree ps.Tree) (proctree.Process, bool) {
	for _, p := range tree.Processes {
		if name := known.PlainName(p.Name); (name == "conhost" || name == "openconsole") && slices.Contains(p.Args, "--headless") {
			return p, true
		}
	}
	return proctree.Process{}, false
}
