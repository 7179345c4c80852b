//go:build unix

package run

import (
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// apart keeps a process out of our job, and so from its keys and its kill.
func apart() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// awaitHelpers waits until those of the dead host have ended its trees, or for limit. They are younger
// than this process and, as orphans, get the same parent.
func awaitHelpers(host int, limit time.Duration) {
	const interval = 20 * time.Millisecond
	self, _ := proctable.System.Lookup(os.Getpid())
	isHosts := func(e proctable.Entry) bool {
		return (e.Parent == host || e.Parent == os.Getppid()) && e.Start >= self.Start && !e.Dead && members.IsHelper(e)
	}
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); time.Sleep(interval) {
		if table, _ := proctable.System.Scan(proctable.Query{}); !slices.ContainsFunc(table.Entries, isHosts) {
			return
		}
	}
}
