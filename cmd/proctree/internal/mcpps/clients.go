package mcpps

import (
	"errors"
	"fmt"
	"os"

	"github.com/goproctree/go-proctree/internal/ports"
)

// spareIfServing makes a suspect of an orphan that has a client outside its tree.
// A member that hides its sockets, as a browser's sandbox does, is taken to have none.
func (c *running) spareIfServing() {
	if c.State != orphan {
		return
	}
	pids := make([]int, len(c.Processes))
	for i, m := range c.Processes {
		pids[i] = m.Pid
	}
	switch used, err := ports.InUse(pids); {
	case len(used) > 0 && used[0].Port != 0:
		c.State, c.Reason = suspect, fmt.Sprintf("its host is gone, but a client is connected to its port %d", used[0].Port)
	case len(used) > 0: // the path may be one of its arguments
		c.State, c.Reason = suspect, "its host is gone, but a client is connected to its Unix socket"
	case err != nil && !errors.Is(err, os.ErrPermission) && !errors.Is(err, errors.ErrUnsupported):
		c.State, c.Reason = suspect, "its host is gone, but it may have a client: "+err.Error()
	}
}
