package run

import (
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/proctree"
)

// reapDelay is how long pid 1 leaves a zombie for a part of this program that may be
// waiting for it. It also bounds how often the process table is read.
const reapDelay = 100 * time.Millisecond

// reap reaps orphans in the background from now on, if this process is pid 1.
func (r *orphanReaper) reap() {
	if os.Getpid() != 1 {
		return
	}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	go func() {
		for ; ; <-exits {
			table, _ := proctable.System.Scan(proctable.Query{}) // the next exit tries again
			time.Sleep(reapDelay)
			for _, e := range table.Entries {
				if e.Dead && e.Parent == 1 {
					r.reapUnlessRoot(e.Pid)
				}
			}
		}
	}()
}

func (r *orphanReaper) reapUnlessRoot(pid int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.ContainsFunc(r.roots, func(cmd *proctree.Cmd) bool { return cmd.Pid() == pid && !wait.Closed(cmd.Done()) }) {
		_, _ = syscall.Wait4(pid, nil, syscall.WNOHANG, nil)
	}
}
