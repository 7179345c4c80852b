//go:build unix

package mcprun

import (
	"time"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// hostInterval is how often we look whether the host has exited, which nothing announces.
const hostInterval = 250 * time.Millisecond

// awaitExit waits for a process to exit. It reports false if it cannot watch it.
func awaitExit(pid int) bool {
	host, err := proctable.System.Lookup(pid)
	if err != nil || host.Dead {
		return false
	}
	for {
		time.Sleep(hostInterval)
		now, err := proctable.System.Lookup(pid)
		if proctable.Gone(err) || err == nil && (now.Dead || !now.Is(host.ID)) {
			return true
		}
	}
}
