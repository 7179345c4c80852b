package mcprun

import (
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// A link in /proc/PID/fd has these permissions if its file is open that way.
const forReading, forWriting fs.FileMode = 0o400, 0o200

// findHost returns the process at the other end of stdin, or 0.
func findHost() int {
	// Node gives its children sockets, which remember who made them.
	if peer, err := unix.GetsockoptUcred(0, unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
		return int(peer.Pid)
	}
	stdin, err := os.Readlink("/proc/self/fd/0")
	if err != nil || !strings.HasPrefix(stdin, "pipe:") {
		return 0
	}
	// The outermost comes first: a launcher may have inherited the write end.
	for _, pid := range slices.Backward(ancestors()) {
		if holds(pid, stdin, forWriting) {
			return pid
		}
	}
	return oldestPeer(stdin)
}

// oldestPeer finds a host that is no longer our ancestor, its launcher having
// gone. Unlike a stage of a pipeline, it holds both our input and our output.
func oldestPeer(stdin string) int {
	stdout, err := os.Readlink("/proc/self/fd/1")
	if err != nil {
		return 0
	}
	table, _ := proctable.System.Scan(proctable.Query{}) // without one, no host is found
	var oldest proctable.ID
	for _, e := range table.Entries {
		older := oldest.Pid == 0 || e.Start < oldest.Start || e.Start == oldest.Start && e.Pid < oldest.Pid
		if older && holds(e.Pid, stdin, forWriting) && holds(e.Pid, stdout, forReading) {
			oldest = e.ID
		}
	}
	return oldest.Pid
}

// ancestors lists ours, the parent first.
func ancestors() (pids []int) {
	for pid := os.Getppid(); pid > 0 && !slices.Contains(pids, pid); {
		pids = append(pids, pid)
		e, err := proctable.System.Lookup(pid)
		if err != nil {
			break
		}
		pid = e.Parent
	}
	return pids
}

// holds reports whether pid is seen to have the file that /proc calls name open.
func holds(pid int, name string, access fs.FileMode) bool {
	dir := "/proc/" + strconv.Itoa(pid) + "/fd/"
	links, _ := os.ReadDir(dir) // another user's are hidden
	return slices.ContainsFunc(links, func(link fs.DirEntry) bool {
		if target, _ := os.Readlink(dir + link.Name()); target != name {
			return false
		}
		info, err := link.Info()
		return err == nil && info.Mode()&access != 0
	})
}
