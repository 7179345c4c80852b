package testenv

import (
	"context"
	"errors"
	"os"
	"testing"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/proctree/driver"
)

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

// NeedDriver returns if d works here. If d is unavailable it skips t with the
// reason, or fails t if d is [Required].
func NeedDriver(t testing.TB, d driver.Driver) {
	t.Helper()
	_, err := Probe(d, driver.Config{})
	if err != nil && !errors.Is(err, driver.ErrUnavailable) {
		t.Fatalf("%s: %v", d.Name(), err)
	}
	Need(t, d.Name(), err)
}
