// Package pgroup holds a tree in a POSIX session and process group of its own,
// on Linux, macOS and the BSDs.
//
// Members that leave the group are found in the process table, by their parents,
// by a marker in their environment, or on Linux by a stamp: a number in their
// RLIMIT_LOCKS. One that has none of these escapes, so the backend is Tracked but not
// Contained.
//
// There is no stamp if the host has a hard limit on file locks. A service that
// copies a client's whole environment into a process of its own makes that process a
// member. Outside Linux, a member that has left the group can be missed if it forks
// and exits faster than the table is read, or if the clock is set back on NetBSD.
// The BSDs check a process's identity just before the signal, not with it. 32-bit
// FreeBSD is refused.
//
// On macOS a member is also known by the kernel's record of who forked it. A root
// whose environment is hidden survives a host that is killed in the middle of Start.
// In a sandbox that hides the process table, only the root's group is ended, and the
// backend is neither Tracked nor DiesWithHost.
//
// A pid is taken not to be reused within a second, and a longer hold-up is usually
// noticed. It is not, and a stranger's group that got the root's number would be
// taken for the tree's, if a helper is held up before its first scan, if the host
// began to ignore SIGCHLD after Start and lacks the pidfds of Linux 6.9, if a caller
// of the Backend has reaped the root and not called Wait, or if /proc hides a
// stranger that was born during the scan.
package pgroup

import "github.com/goproctree/go-proctree/proctree/driver"

// Driver makes pgroup backends. The zero value is ready to use.
type Driver struct {
	// NoMarker keeps PROCTREE_MARKER and the stamp out of the tree. The backend
	// still does what it can, but claims neither Tracked nor DiesWithHost.
	NoMarker bool
}

// Name returns "pgroup".
func (Driver) Name() string { return "pgroup" }

// Open returns a backend for one tree.
func (d Driver) Open(cfg driver.Config) (driver.Backend, driver.Guarantees, error) {
	return d.open(cfg)
}
