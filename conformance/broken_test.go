package conformance

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/backends/polling"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// A flaw turns the polling driver, which works everywhere, into a broken one.
type flaw struct {
	name      string
	caught    string // a case that must fail, as -test.run selects it
	complaint string // what that case must say

	config  func(*driver.Config) error
	declare func(*driver.Guarantees)
	kill    func(context.Context, *brokenBackend) error
	asKill  bool // Terminate kills
	unix    bool // Windows does not have the case
}

var flaws = []flaw{
	{
		name: "unavailable", caught: "Contract/Declaration", complaint: "cannot run a process here",
		config: func(*driver.Config) error { return fmt.Errorf("%w: on purpose", driver.ErrUnavailable) },
	},
	{
		name: "kills-only-the-root", caught: "Shapes/^1_/Kill", complaint: "left survivors",
		kill: killRoot,
	},
	{
		name: "returns-before-the-tree-is-empty", caught: "Stopping/LockAndPort", complaint: "not free when Kill returns",
		kill: func(_ context.Context, b *brokenBackend) error {
			time.AfterFunc(patience, func() { _ = b.Backend.Kill(context.Background()) })
			return nil
		},
	},
	{
		name: "hurts-a-sibling", caught: "Stopping/Siblings/Kill", complaint: "should have been left alone",
		kill: func(ctx context.Context, _ *brokenBackend) (err error) {
			for b := range opened.Range {
				err = errors.Join(err, b.(driver.Backend).Kill(ctx))
			}
			return err
		},
	},
	{
		name: "claims-Tracked", caught: "Shapes/^5_/Kill", complaint: "left survivors",
		kill:    killRoot, // and loses the daemon
		declare: func(g *driver.Guarantees) { g.Tracked = true },
	},
	{
		name: "claims-Contained", caught: "Shapes/^6_/Kill", complaint: "left survivors",
		kill:    killRoot, // and loses the daemon
		declare: func(g *driver.Guarantees) { g.Tracked, g.Contained = true, true },
	},
	{
		name: "claims-DiesWithHost", caught: "HostDeath/^Killed", complaint: "still alive",
		config: func(cfg *driver.Config) error {
			cfg.NoHelper, patience = true, time.Second // this one fails by waiting in vain
			return nil
		},
		declare: func(g *driver.Guarantees) { g.DiesWithHost = true },
	},
	{
		name: "claims-Graceful", caught: "Stopping/GraceIs", complaint: "did not get to finish its clean-up",
		declare: func(g *driver.Guarantees) { g.Graceful = true },
		asKill:  true,
	},
	{
		name: "drops-limits", caught: "Resources/MemoryLimit", complaint: "accepted the limits",
		config: func(cfg *driver.Config) error {
			cfg.Limits = driver.Limits{}
			return nil
		},
	},
	{
		name: "drops-RootFirst", caught: "Contract/RootFirst/Order", complaint: "should have been left alone", unix: true,
		config: func(cfg *driver.Config) error {
			cfg.RootFirst = false
			return nil
		},
	},
	{
		name: "drops-Linger", caught: "Contract/Linger/Waits", complaint: "did not get to finish", unix: true,
		config: func(cfg *driver.Config) error {
			cfg.Linger = 0
			return nil
		},
	},
}

func killRoot(ctx context.Context, b *brokenBackend) error {
	if err := b.Backend.(driver.Signaler).SignalRoot(os.Kill); err != nil {
		return err
	}
	_, err := b.Wait(ctx)
	return err
}

// opened has every backend of this process as a key.
var opened sync.Map

func (f flaw) Name() string { return f.name }

func (f flaw) Open(cfg driver.Config) (driver.Backend, driver.Guarantees, error) {
	if f.config != nil {
		if err := f.config(&cfg); err != nil {
			return nil, driver.Guarantees{}, err
		}
	}
	backend, declared, err := polling.Driver{}.Open(cfg)
	if err != nil {
		return nil, declared, err
	}
	if f.declare != nil {
		f.declare(&declared)
	}
	opened.Store(backend, nil)
	return &brokenBackend{backend, f}, declared, nil
}

type brokenBackend struct {
	driver.Backend
	flaw flaw
}

func (b *brokenBackend) Terminate(ctx context.Context) error {
	if b.flaw.asKill {
		return b.Kill(ctx)
	}
	return b.Backend.Terminate(ctx)
}

func (b *brokenBackend) Kill(ctx context.Context) error {
	if b.flaw.kill != nil {
		return b.flaw.kill(ctx, b)
	}
	return b.Backend.Kill(ctx)
}

const flawVariable = "PROCTREE_TEST_FLAW"

// TestRejectsBrokenBackends runs the suite in another process, where it is free
// to fail.
func TestRejectsBrokenBackends(t *testing.T) {
	for _, f := range flaws {
		if f.unix && onWindows {
			continue
		}
		t.Run(f.name, func(t *testing.T) {
			if os.Getenv(flawVariable) == f.name {
				TestDriver(t, f)
				return
			}
			t.Parallel()
			cmd := exec.Command(fixture.Path(), "-test.run=^"+t.Name()+"$/"+f.caught)
			cmd.Env = append(os.Environ(), flawVariable+"="+f.name, "GORACE=atexit_sleep_ms=0")
			if output, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(output), f.complaint) {
				t.Errorf("want the suite to fail, saying %q; got:\n%s", f.complaint, output)
			}
		})
	}
}
