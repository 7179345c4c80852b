package flags

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/goproctree/go-proctree/proctree"
)

// Backend is --backend, which narrows Options.Drivers to one.
func Backend(dst *[]proctree.Driver) cli.Flag {
	usage := "use only the backend `NAME`: " + strings.Join(BackendNames(), ", ") + " (default: the first that works)"
	return Parsed("backend", usage, dst, ParseBackend)
}

// ParseBackend returns the default driver of that name, alone.
func ParseBackend(name string) ([]proctree.Driver, error) {
	for _, d := range proctree.DefaultDrivers() {
		if d.Name() == name {
			return []proctree.Driver{d}, nil
		}
	}
	return nil, fmt.Errorf("unknown backend: this system has %s", strings.Join(BackendNames(), ", "))
}

// BackendNames lists the backends of this system.
func BackendNames() []string {
	var names []string
	for _, d := range proctree.DefaultDrivers() {
		names = append(names, d.Name())
	}
	return names
}
