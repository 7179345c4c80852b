package supervise

import (
	"github.com/goproctree/go-proctree/internal/terminal"
	"github.com/goproctree/go-proctree/proctree"
)

// Lines has none here: a tree on a pseudo-console could not be asked to exit.
type Lines struct{}

// ForLog does what it can without a terminal, so that cmd's lines come as they are printed.
func ForLog(cmd *proctree.Cmd) { cmd.Env = append([]string{"PYTHONUNBUFFERED=1"}, cmd.Environ()...) }

// ToTerminals does the same for a tree whose output is copied to outer.
func (*Lines) ToTerminals(cmd *proctree.Cmd, outer *terminal.Terminal) {
	if outer != nil {
		ForLog(cmd)
	}
}
