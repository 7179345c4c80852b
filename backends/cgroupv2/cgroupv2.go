// Package cgroupv2 holds a tree in a Linux cgroup of its own, which no ordinary
// fork, session or daemon can leave. It is the only Unix backend that enforces
// limits.
//
// The root is cloned straight into an empty child of the host's cgroup; the host
// itself is never moved. That needs Linux 5.7, the clone3 call, and a cgroup that
// the host may write to. Docker's defaults and most login sessions offer none.
package cgroupv2

import "github.com/goproctree/go-proctree/proctree/driver"

// Driver makes cgroupv2 backends. The zero value is ready to use.
type Driver struct {
	// Parent is the directory of the cgroup under which trees are made. Empty is
	// the host's own.
	//
	// Limits need controllers, which Linux grants only to the children of a
	// cgroup that holds no process. So keep the host in a leaf of a delegated
	// cgroup, and name that cgroup here. The controllers are enabled as needed.
	Parent string
}

// Name returns "cgroupv2".
func (Driver) Name() string { return "cgroupv2" }

// Open returns a backend for one tree.
func (d Driver) Open(cfg driver.Config) (driver.Backend, driver.Guarantees, error) {
	return d.open(cfg)
}
