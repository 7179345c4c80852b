//go:build !(darwin || freebsd || linux || netbsd || openbsd)

package pgroup

import (
	"errors"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/proctree/driver"
)

func (Driver) open(driver.Config) (driver.Backend, driver.Guarantees, error) {
	return nil, driver.Guarantees{}, backend.Unavailable(errors.New("it needs Linux, macOS, FreeBSD, NetBSD or OpenBSD"))
}
