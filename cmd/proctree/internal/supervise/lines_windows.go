package supervise

import (
	"github.com/goproctree/go-proctree/internal/terminal"
	"github.com/goproctree/go-proctree/proctree"
)

// Lines has none here: a tree on a pseudo-console could not be asked to exit.
type Lines struct{}

// ForLog does what it can without a terminal.
func ForLog(cmd *proctree.Cmd) { Unbuffer(cmd) }

// ToTerminals does the same for a tree whose output is copied to outer.
func (*Lines) ToTerminals(cmd *proctree.Cmd, outer *terminal.Terminal) {
	if outer != nil {
		Unbuffer(cmd)
	}
}
