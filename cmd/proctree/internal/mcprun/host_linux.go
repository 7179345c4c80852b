package mcprun

import (
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// findHost returns the process at the other end of stdin, or 0.
func findHost() int {
	// Node gives its children sockets, which remember who made them.
	if peer, err := unix.GetsockoptUcred(0, unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
		return int(peer.Pid)
	}
	stdin, _ := proctable.DescriptorAt(os.Getpid(), 0)
	if !strings.HasPrefix(stdin.Link, "pipe:") {
		return 0
	}
	// The outermost comes first: a launcher may have inherited the write end.
	for _, pid := range slices.Backward(ancestors()) {
		if holds(pid, stdin, unix.O_WRONLY) {
			return pid
		}
	}
	return oldestPeer(stdin)
}

// oldestPeer finds a host that is no longer our ancestor, its launcher having
// gone. Unlike a stage of a pipeline, it holds both our input and our output.
func oldestPeer(stdin proctable.Descriptor) int {
	stdout, _ := proctable.DescriptorAt(os.Getpid(), 1)
	if stdout.Link == "" {
		return 0
	}
	table, _ := proctable.System.Scan(proctable.Query{}) // without one, no host is found
	var oldest proctable.ID
	for _, e := range table.Entries {
		older := oldest.Pid == 0 || e.Start < oldest.Start || e.Start == oldest.Start && e.Pid < oldest.Pid
		if older && holds(e.Pid, stdin, unix.O_WRONLY) && holds(e.Pid, stdout, unix.O_RDONLY) {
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

// holds reports whether pid is seen to have the same file as ours, open for access.
func holds(pid int, ours proctable.Descriptor, access int) bool {
	open, _ := proctable.Descriptors(pid) // another user's are hidden
	return slices.ContainsFunc(open, func(d proctable.Descriptor) bool {
		if d.Link != ours.Link {
			return false
		}
		flags, ok := d.Flags()
		return ok && (flags&unix.O_ACCMODE == access || flags&unix.O_ACCMODE == unix.O_RDWR)
	})
}
