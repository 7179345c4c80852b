//go:build !(darwin || freebsd || linux || netbsd || openbsd || windows)

package polling

import (
	"errors"
	"runtime"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/proctree/driver"
)

func (Driver) open(driver.Config) (driver.Backend, driver.Guarantees, error) {
	return nil, driver.Guarantees{}, backend.Unavailable(errors.New("it cannot read the process table of " + runtime.GOOS))
}
