package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// A backend is a driver that works here.
type backend struct {
	driver.Driver
	declared driver.Guarantees
}

// shapes returns the shapes that b promises to end.
func (b backend) shapes() []fixture.Shape {
	return slices.DeleteFunc(fixture.Shapes(), func(s fixture.Shape) bool { return s.Needs > fixture.ReachOf(b.declared) })
}

func driverNamed(name string) (driver.Driver, error) {
	for _, d := range proctree.DefaultDrivers() {
		if d.Name() == name {
			return d, nil
		}
	}
	return nil, fmt.Errorf("this system has no backend named %q", name)
}

// chooseBackends returns the named backends, or with no names all that work.
func chooseBackends(names string) (backends []backend, err error) {
	drivers := proctree.DefaultDrivers()
	if names != "" {
		drivers = nil
		for name := range strings.SplitSeq(names, ",") {
			d, err := driverNamed(name)
			if err != nil {
				return nil, err
			}
			drivers = append(drivers, d)
		}
	}
	for _, d := range drivers {
		declared, err := testenv.Probe(d, driver.Config{})
		switch {
		case err == nil:
			backends = append(backends, backend{d, declared})
		case names == "" && errors.Is(err, driver.ErrUnavailable) && !testenv.Required(d.Name()):
			fmt.Printf("leaving out %s: %v\n", d.Name(), err)
		default:
			return nil, fmt.Errorf("%s: %w", d.Name(), err)
		}
	}
	if len(backends) == 0 {
		return nil, errors.New("no backend works here")
	}
	return backends, nil
}
