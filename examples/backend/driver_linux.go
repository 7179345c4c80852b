package backend

import (
	"fmt"
	"syscall"

	"github.com/goproctree/go-proctree/proctree/driver"
)

// Driver makes backends that hold a tree in a process group.
type Driver struct{}

// Name returns the package's name.
func (Driver) Name() string { return "backend" }

// Open refuses whatever in cfg it cannot honour. Grace and Linger time what follows
// the host's death, which is nothing without DiesWithHost.
func (Driver) Open(cfg driver.Config) (driver.Backend, driver.Guarantees, error) {
	stop, ok := cfg.StopSignal.(syscall.Signal)
	switch {
	case cfg.StopSignal == nil:
		stop = syscall.SIGTERM
	case !ok:
		return nil, driver.Guarantees{}, refuse("send " + cfg.StopSignal.String())
	}
	if cfg.RootFirst {
		return nil, driver.Guarantees{}, refuse("ask the root first")
	}
	if cfg.Foreground || cfg.Limits != (driver.Limits{}) {
		return nil, driver.Guarantees{}, refuse("share the terminal or enforce limits")
	}
	return &group{stop: stop}, driver.Guarantees{Graceful: true}, nil
}

func refuse(what string) error {
	return fmt.Errorf("%w: this backend cannot %s", driver.ErrUnavailable, what)
}
