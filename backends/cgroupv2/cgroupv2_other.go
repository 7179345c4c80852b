//go:build !linux

package cgroupv2

import (
	"errors"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/proctree/driver"
)

func (Driver) open(driver.Config) (driver.Backend, driver.Guarantees, error) {
	return nil, driver.Guarantees{}, backend.Unavailable(errors.New("cgroups need Linux"))
}
