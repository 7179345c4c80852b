package proctree_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// never is a wait that a passing test does not sit out.
const never = time.Hour

func command(steps ...fixture.Step) *proctree.Cmd {
	return proctree.Command(fixture.Path(), fixture.Args(steps...)...)
}

func start(t *testing.T, cmd *proctree.Cmd) {
	t.Helper()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := cmd.Kill(); err != nil {
			t.Error(err)
		}
	})
}

// wait is Wait with a guard against a hang.
func wait(t *testing.T, cmd *proctree.Cmd) error {
	t.Helper()
	select {
	case <-cmd.Done():
	case <-time.After(witness.Patience):
		t.Fatal("the tree did not end")
	}
	return cmd.Wait()
}

func output(t *testing.T, cmd *proctree.Cmd) string {
	t.Helper()
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(out)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantError checks that err mentions text and matches each target.
func wantError(t *testing.T, err error, text string, targets ...error) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one that says %q", err, text)
	}
	for _, target := range targets {
		if !errors.Is(err, target) {
			t.Errorf("error %v does not match %v", err, target)
		}
	}
}

// eachDriver runs test, in parallel, with Drivers set to each default in turn.
func eachDriver(t *testing.T, test func(t *testing.T, only []proctree.Driver)) {
	t.Parallel()
	for _, d := range proctree.DefaultDrivers() {
		t.Run(d.Name(), func(t *testing.T) {
			t.Parallel()
			testenv.NeedDriver(t, d)
			test(t, []proctree.Driver{d})
		})
	}
}

// altered is the last default driver, under another name and with changes.
type altered struct {
	name    string
	refusal error                                 // from Open
	wrap    func(proctree.Backend) driver.Backend // may hide the optional interfaces
}

func (a altered) Name() string { return a.name }

func (a altered) Open(cfg driver.Config) (driver.Backend, driver.Guarantees, error) {
	if a.refusal != nil {
		return nil, driver.Guarantees{}, a.refusal
	}
	drivers := proctree.DefaultDrivers()
	backend, _, err := drivers[len(drivers)-1].Open(driver.Config{Grace: cfg.Grace})
	if err == nil && a.wrap != nil {
		backend = a.wrap(backend)
	}
	return backend, driver.Guarantees{}, err
}

// bare has the five methods and no other.
type bare struct{ driver.Backend }

var bareDriver = altered{name: "bare", wrap: func(b driver.Backend) driver.Backend { return bare{b} }}

// unstartable fails to start with err.
type unstartable struct {
	driver.Backend
	err    error
	closed *bool
}

func (u unstartable) Start(context.Context, *driver.Spec) (int, error) { return 0, u.err }

func (u unstartable) Close() error {
	*u.closed = true
	return u.Backend.Close()
}
