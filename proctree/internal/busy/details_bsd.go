//go:build darwin || freebsd || netbsd || openbsd || (linux && imitatemacos)

package busy

import (
	"time"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// stirrings adds nothing, as processor time is counted finely here.
func stirrings(int) int64 { return 0 }

func flowAt(pid, fd int) (flow proctable.Flow, ok bool) { return proctable.FlowAt(pid, fd) }

func queued(int) time.Duration { return 0 }
