//go:build !(darwin || freebsd || linux || netbsd || openbsd || windows)

package attached

import (
	"errors"

	"github.com/goproctree/go-proctree/proctree/driver"
)

// A Tree is never made here.
type Tree struct{ unavailable }

type unavailable interface {
	driver.Backend
	driver.Lister
	driver.EmptyWaiter
	driver.Signaler
	Check() error
}

// Open fails: the process table cannot be read here.
func Open(int, driver.Config, Describer) (*Tree, driver.Guarantees, error) {
	return nil, driver.Guarantees{}, errors.ErrUnsupported
}
