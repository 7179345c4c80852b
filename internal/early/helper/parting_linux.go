package helper

import (
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// leftOpen reports whether the host has died, and a child that it forked keeps the socket
// open. With block, it first waits for either a message or that death.
//
// Such a child is usually about to call exec. But Ctrl-Z can catch one as it leaves the
// host's group, where nothing else would ever continue it.
func (h hostProcess) leftOpen(socket rawfile.FD, block bool) bool {
	if block {
		h.exit.AwaitOr(socket)
	}
	if !h.dead() || socket.Readable(maxPause) {
		return false
	}
	for _, id := range proctable.StoppedForks() {
		_ = proctable.System.Signal(id, syscall.SIGCONT)
	}
	return !socket.Readable(execPause)
}
