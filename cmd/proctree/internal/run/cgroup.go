package run

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/goproctree/go-proctree/backends/cgroupv2"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/proctree/driver"
	"github.com/goproctree/go-proctree/systemd"
)

// ChooseCgroup narrows o to the cgroupv2 backend if the user named a parent cgroup,
// or asked Linux for limits. For limits it finds a parent that can enforce them,
// which may move this process. Call undo when the tree is over.
func ChooseCgroup(o *proctree.Options, parent string) (undo func(), err error) {
	otherBackend := len(o.Drivers) > 0 && o.Drivers[0].Name() != cgroupv2.Driver{}.Name()
	enforced := o.Limits.CPUs != 0 || couldSample(o)
	switch {
	case parent != "" && runtime.GOOS != "linux":
		return nil, errors.New("--cgroup-parent works only on Linux")
	case parent != "" && otherBackend:
		return nil, fmt.Errorf("--cgroup-parent needs the cgroupv2 backend, not %s", o.Drivers[0].Name())
	case parent != "":
		o.Drivers = []proctree.Driver{cgroupv2.Driver{Parent: parent}}
	case enforced && runtime.GOOS == "linux" && !otherBackend: // which will refuse limits in its own words
		d, undo, err := systemd.Delegate(context.Background())
		if err != nil {
			return nil, fmt.Errorf("cannot enforce limits: %w", err)
		}
		o.Drivers = []proctree.Driver{d}
		return undo, nil
	}
	return func() {}, nil
}

// adviseSampling adds the way out to a failure to start, if sampling is one.
func adviseSampling(err error, o *proctree.Options) error {
	if errors.Is(err, driver.ErrUnavailable) && couldSample(o) {
		return fmt.Errorf("%w; or use --sampled-limits, which works anywhere", err)
	}
	return err
}

// couldSample reports whether o has limits that could be sampled, and are not.
func couldSample(o *proctree.Options) bool {
	return !o.SampledLimits && (o.Limits.Memory != 0 || o.Limits.Processes != 0)
}
