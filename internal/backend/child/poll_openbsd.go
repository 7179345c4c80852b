package child

import "github.com/goproctree/go-proctree/internal/early/proctable"

// pollExit reports whether our child pid has exited, and leaves it unreaped.
func pollExit(pid int) (s status, exited bool) {
	switch ws, exited, err := proctable.ChildStatus(pid); {
	case err != nil:
		return reapedElsewhere, true
	case exited:
		return status{exit: ExitOf(ws)}, true
	}
	return status{}, false
}
