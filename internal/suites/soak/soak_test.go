package main

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/backends/polling"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// faulty is the polling driver, with each backend passed through spoil.
type faulty struct {
	polling.Driver
	spoil func(driver.Backend) driver.Backend
}

func (d faulty) Open(cfg driver.Config) (driver.Backend, driver.Guarantees, error) {
	b, declared, err := d.Driver.Open(cfg)
	if err != nil {
		return nil, declared, err
	}
	return d.spoil(b), declared, nil
}

// rootOnly ends the root and forgets the rest.
type rootOnly struct{ driver.Backend }

// Start waits for a second member, or an early end would leave nobody to forget.
func (b rootOnly) Start(ctx context.Context, spec *driver.Spec) (root int, err error) {
	if root, err = b.Backend.Start(ctx, spec); err != nil {
		return root, err
	}
	ctx, cancel := context.WithTimeout(ctx, witness.Patience)
	defer cancel()
	return root, witness.Poll(ctx, func() bool {
		members, _ := b.Backend.(driver.Lister).Members()
		return slices.ContainsFunc(members, func(pid int) bool { return pid != root })
	})
}

func (b rootOnly) Terminate(ctx context.Context) error { return b.Kill(ctx) }
func (b rootOnly) Close() error                        { return nil }

func (b rootOnly) Kill(ctx context.Context) error {
	_ = b.Backend.(driver.Signaler).SignalRoot(os.Kill) // it may have exited
	_, err := b.Wait(ctx)
	return err
}

func expectComplaint(t *testing.T, complaint string, spoil func(driver.Backend) driver.Backend) {
	t.Helper()
	err := load(t.Context(), options{rounds: 6, parallel: 2, seed: 1}, []backend{{Driver: faulty{spoil: spoil}}})
	if err == nil || !strings.Contains(err.Error(), complaint) {
		t.Errorf("got %v, want an error that says %q", err, complaint)
	}
}

func TestLoadFindsSurvivors(t *testing.T) {
	expectComplaint(t, "survivors", func(b driver.Backend) driver.Backend {
		t.Cleanup(func() { _ = b.Close() })
		return rootOnly{b}
	})
}

func TestLoadFindsLeaks(t *testing.T) {
	settleTime = time.Second
	expectComplaint(t, "something leaks", func(b driver.Backend) driver.Backend {
		if f, err := os.Open(os.DevNull); err == nil {
			t.Cleanup(func() { _ = f.Close() })
		}
		return b
	})
}

func TestBadArguments(t *testing.T) {
	for line, want := range map[string]string{
		"":                     "usage",
		"dance":                "usage",
		"load -n 0":            "usage",
		"host extra":           "usage",
		"load -backends magic": `no backend named "magic"`,
	} {
		if err := run(t.Context(), strings.Fields(line)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("soak %s: got %v, want %q", line, err, want)
		}
	}
}

func FuzzReadScript(f *testing.F) {
	f.Add(strings.Join(script{"pgroup", fixture.Board{Dir: "dir"}, 1500, faults()[0], true, ways[1], fixture.Shapes()}.args()[1:], " "))
	f.Add("a b 1s none false Cmd 11")
	f.Fuzz(func(t *testing.T, line string) {
		s, err := readScript(strings.Fields(line))
		if err != nil {
			return
		}
		if again, err := readScript(s.args()[1:]); err != nil || !slices.Equal(again.args(), s.args()) {
			t.Errorf("%q does not survive a round trip: %v", s.args(), err)
		}
	})
}
