//go:build !imitatemacos

package busy

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/ports"
)

// flowAt looks at stdin or stdout. Node gives its children sockets in place of pipes, and one
// counts once its other end is closed.
func flowAt(pid, fd int) (flow proctable.Flow, ok bool) {
	inode, isSocket := ports.Inode(string(proctable.PipeAt(pid, fd)))
	if !isSocket {
		return proctable.FlowAt(pid, fd)
	}
	socket, _ := ports.LookUpUnix(inode)
	closed := socket.Shut && socket.Peer == 0
	return proctable.Flow{Broken: closed && fd != 0}, closed
}

// queued returns how long pid's threads have waited for a processor.
func queued(pid int) (total time.Duration) {
	files, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/task/*/schedstat") // the pattern is well formed
	for _, file := range files {
		text, _ := os.ReadFile(file) // it may have gone
		var ran, waited time.Duration
		_, _ = fmt.Sscan(string(text), &ran, &waited)
		total += waited
	}
	return total
}
