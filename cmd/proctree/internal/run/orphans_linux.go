package run

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/backend/child"
	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// reapDelay is how long pid 1 leaves a zombie for a part of this program that may be
// waiting for it. It also bounds how often the process table is read.
const reapDelay = 100 * time.Millisecond

// reapOrphans does the duty of pid 1 from now on, if this process is that. It reaps all our children
// but the roots of trees, whose statuses are the library's to collect.
func reapOrphans() {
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
					child.ReapUnlessRoot(e.Pid)
				}
			}
		}
	}()
}
