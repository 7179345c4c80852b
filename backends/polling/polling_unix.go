//go:build darwin || freebsd || linux || netbsd || openbsd

package polling

import (
	"github.com/goproctree/go-proctree/internal/backend/scanning"
	"github.com/goproctree/go-proctree/proctree/driver"
)

func (d Driver) open(cfg driver.Config) (driver.Backend, driver.Guarantees, error) {
	return scanning.Open(cfg, scanning.Options{NoMarker: d.NoMarker, Poll: true})
}
