//go:build darwin || freebsd || netbsd || openbsd || (linux && imitatemacos)

package busy

import (
	"time"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

func flowAt(pid, fd int) (flow proctable.Flow, ok bool) { return proctable.FlowAt(pid, fd) }

func queued(int) time.Duration { return 0 }
