package mcpps

import (
	"errors"
	"fmt"
	"os"

	"github.com/goproctree/go-proctree/internal/ports"
)

// spareIfServing keeps "mcp clean" from a copy that has a client outside its tree.
// A member that hides its sockets, as a browser's sandbox does, is taken to have none.
func (c *running) spareIfServing() {
	if c.State != orphan && !c.offered {
		return
	}
	pids := make([]int, len(c.Processes))
	for i, m := range c.Processes {
		pids[i] = m.Pid
	}
	switch used, err := ports.InUse(pids); {
	case len(used) > 0 && used[0].Port != 0:
		c.Reason = fmt.Sprintf("its host is gone, but a client is connected to its port %d", used[0].Port)
	case len(used) > 0: // the path may be one of its arguments
		c.Reason = "its host is gone, but a client is connected to its Unix socket"
	case err != nil && !errors.Is(err, os.ErrPermission) && !errors.Is(err, errors.ErrUnsupported):
		c.Reason = "its host is gone, but it may have a client: " + err.Error()
	default:
		return
	}
	c.State, c.offered = suspect, false
}
