// Package pgroup holds a tree in a POSIX session and process group of its own,
// on Linux, macOS and the BSDs.
//
// Members that leave the group are found in the process table, by their parents,
// by a marker in their environment, or on Linux by a stamp: a number in their
// RLIMIT_LOCKS. One that has none of these escapes, so the backend is Tracked but not
// Contained.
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
