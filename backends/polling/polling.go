// Package polling follows a tree by polling the process table. It works on every
// supported system, and is the fallback where nothing else can be had.
//
// It knows a member by its parent, by a marker in its environment, or on Linux by a
// stamp in its RLIMIT_LOCKS. It identifies it by its start time as well as its id, and
// remembers it after its parent has gone. One scan serves all trees. A member that
// loses every tie between two scans escapes, so the backend is Tracked but not
// Contained.
package polling

import "github.com/goproctree/go-proctree/proctree/driver"

// Driver makes polling backends. The zero value is ready to use.
type Driver struct {
	// NoMarker keeps PROCTREE_MARKER and the stamp out of the tree. The backend
	// still does what it can, but claims neither Tracked nor DiesWithHost.
	NoMarker bool
}

// Name returns "polling".
func (Driver) Name() string { return "polling" }

// Open returns a backend for one tree.
func (d Driver) Open(cfg driver.Config) (driver.Backend, driver.Guarantees, error) {
	return d.open(cfg)
}
