//go:build !imitatemacos

package busy

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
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

// stirrings makes up for Linux's coarse count of processor time. It adds what pid has
// written and, unless it has threads and so a runtime's timers, how often it has slept.
func stirrings(pid int) int64 {
	read := func(file string) string {
		text, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + file) // it may have gone
		return string(text)
	}
	count, status := field(read("io"), "wchar"), read("status")
	if field(status, "Threads") == 1 {
		count += field(status, "voluntary_ctxt_switches")
	}
	return count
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

func field(text, name string) int64 {
	_, rest, _ := strings.Cut(text, "\n"+name+":")
	value, _, _ := strings.Cut(rest, "\n")
	n, _ := strconv.ParseInt(strings.TrimSpace(value), 10, 64)
	return n
}
