// Package reaper holds a tree under a Linux child subreaper, for hosts that may
// not create cgroups. It needs no privilege and no set-up.
//
// Each tree has a small helper process, proctree-reaper, as the root's parent.
// The kernel hands every orphan to it, so no member can get out of sight, and it
// ends the tree when the host dies. Apart from its parent's id, the root sees
// nothing of it. SysProcAttr.Pdeathsig is sent when the host dies, and not when the
// thread that started the root ends.
//
// Starting the helper, a second Go runtime, costs each tree about 3 ms.
//
// The driver is unavailable under NoHelper, where the host's executable cannot
// be a helper, and for these fields of SysProcAttr, which tie the root to its
// parent or its parent's descriptors: Ptrace, Foreground, PidFD,
// UseCgroupFD, Cloneflags, Unshareflags and the id mappings.
package reaper

import "github.com/goproctree/go-proctree/proctree/driver"

// Driver makes reaper backends. The zero value is ready to use.
type Driver struct{}

// Name returns "reaper".
func (Driver) Name() string { return "reaper" }

// Open returns a backend for one tree.
func (d Driver) Open(cfg driver.Config) (driver.Backend, driver.Guarantees, error) {
	return d.open(cfg)
}
