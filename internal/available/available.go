// Package available lets a test skip a backend that cannot work on this
// machine, unless the machine is meant to have it.
package available

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// RequireVariable lists, with commas, the backends whose absence is a failure.
const RequireVariable = "PROCTREE_TEST_REQUIRE"

// Required reports whether [RequireVariable] names the backend.
func Required(backend string) bool {
	return slices.Contains(strings.Split(os.Getenv(RequireVariable), ","), backend)
}

// Probe runs one short process under d, because some refusals come only from
// Start. If d cannot serve here, the error matches [driver.ErrUnavailable].
func Probe(d driver.Driver, cfg driver.Config) (_ driver.Guarantees, err error) {
	backend, guarantees, err := d.Open(cfg)
	if err != nil {
		return guarantees, err
	}
	defer func() { err = errors.Join(err, backend.Close()) }()
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return guarantees, err
	}
	defer func() { _ = null.Close() }()
	_, err = backend.Start(context.Background(), &driver.Spec{
		Path: fixture.Path(), Args: fixture.Argv(), Env: os.Environ(), Files: []*os.File{null, null, null},
	})
	return guarantees, err
}

// OrSkip returns if d works here. If d is unavailable it skips t with the
// reason, or fails t if d is [Required].
func OrSkip(t testing.TB, d driver.Driver) {
	t.Helper()
	_, err := Probe(d, driver.Config{})
	switch {
	case err == nil:
	case !errors.Is(err, driver.ErrUnavailable):
		t.Fatalf("%s: %v", d.Name(), err)
	case Required(d.Name()):
		t.Fatalf("%s names %s, but: %v", RequireVariable, d.Name(), err)
	default:
		t.Skipf("%s: %v", d.Name(), err)
	}
}
