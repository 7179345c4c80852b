// Package systemd gets a host the delegated cgroup that limits need on Linux.
//
// Package proctree never moves its host, and so refuses limits in most places.
// [Delegate] is that move, for a host that wants it.
package systemd

import (
	"context"
	"fmt"

	"github.com/goproctree/go-proctree/backends/cgroupv2"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// Delegate returns a driver that can enforce limits. Call it once, before any
// tree is started.
//
// It uses the host's own cgroup if that is delegated, as in a unit with
// Delegate=yes. From a login it asks the user's systemd for a delegated scope,
// and the whole process moves there. It never takes the host out of a service.
// Either way the host ends up in a leaf, beside its trees.
//
// Call undo, if at all, when the last tree is over. It removes a leaf that
// Delegate made. A new scope lasts until its last process has exited.
//
// An error matches [driver.ErrUnavailable], and says what would help here.
func Delegate(ctx context.Context) (d proctree.Driver, undo func(), err error) {
	parent, undo, err := delegate(ctx)
	if err != nil {
		return nil, nil, fmt.Errorf("delegation is %w: %w", driver.ErrUnavailable, err)
	}
	return cgroupv2.Driver{Parent: parent}, undo, nil
}
