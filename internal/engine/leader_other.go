//go:build !(darwin || freebsd || linux || netbsd || openbsd)

package engine

import "github.com/goproctree/go-proctree/proctree/driver"

// Only Unix's terminals have a leader.

func (*Tree) wantsLeader(*driver.Spec) bool                      { return false }
func (*Tree) startLed(driver.Backend, *driver.Spec) (int, error) { return 0, nil }

// HangUp does nothing.
func (*Tree) HangUp() {}
