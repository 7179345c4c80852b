package engine

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/goproctree/go-proctree/backends/cgroupv2"
	"github.com/goproctree/go-proctree/backends/jobobject"
	"github.com/goproctree/go-proctree/backends/pgroup"
	"github.com/goproctree/go-proctree/backends/polling"
	"github.com/goproctree/go-proctree/backends/reaper"
	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/engine/lookup"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// DefaultDrivers returns this system's drivers, strongest first.
func DefaultDrivers() []driver.Driver {
	switch system {
	case "linux":
		return []driver.Driver{cgroupv2.Driver{}, reaper.Driver{}, pgroup.Driver{}, polling.Driver{}}
	case "windows":
		return []driver.Driver{jobobject.Driver{}, polling.Driver{}}
	default:
		return []driver.Driver{pgroup.Driver{}, polling.Driver{}}
	}
}

// choose starts spec on the first driver that can serve it.
func (t *Tree) choose(spec *driver.Spec) error {
	drivers := t.opts.Drivers
	if len(drivers) == 0 {
		drivers = DefaultDrivers()
	}
	for _, d := range drivers {
		err := t.startOn(d, spec)
		for pause := time.Millisecond; lookup.Busy(err) && pause <= busyLimit && wait.Sleep(t.ctx, pause) == nil; pause *= 2 {
			err = t.startOn(d, spec)
		}
		if !errors.Is(err, driver.ErrUnavailable) {
			return lookup.WithPathError(lookup.Explain(spec, err), spec.Path)
		}
		t.log.Debug("backend passed over", "backend", d.Name(), "reason", err)
		t.result.PassedOver = append(t.result.PassedOver, PassedOver{Backend: d.Name(), Reason: err})
	}
	return noBackendError(t.result.PassedOver)
}

func (t *Tree) startOn(d driver.Driver, spec *driver.Spec) error {
	b, guarantees, err := d.Open(t.opts.config(&t.log))
	if err != nil {
		return err
	}
	if err := t.opts.suits(b, guarantees); err != nil {
		return Join(err, b.Close())
	}
	own, isOwn := b.(backend.Own)
	led := isOwn && t.wantsLeader(spec)
	t.leftRoot = isOwn && !led && t.plan.LeaveRoot && own.LeaveRoot()
	if isOwn {
		own.SetFate(t.fate)
		own.SetSole(t.Sole)
	}
	var pid int
	if led {
		pid, err = t.startLed(b, spec)
	} else {
		pid, err = b.Start(t.ctx, spec)
	}
	if err != nil {
		return Join(err, b.Close())
	}
	if reviser, ok := b.(driver.Reviser); ok {
		guarantees = reviser.Guarantees()
	}
	t.backend, t.own, t.pid = b, own, pid
	t.result.Backend, t.result.Guarantees = d.Name(), guarantees
	return nil
}

// suits returns why a backend cannot do what o asks, or nil.
func (o *Options) suits(b driver.Backend, has driver.Guarantees) error {
	_, releases := b.(driver.Releaser)
	_, limits := b.(driver.LimitReporter)
	_, signals := b.(driver.Signaler)
	_, waits := b.(driver.EmptyWaiter)
	_, lists := b.(driver.Lister)
	_, spares := b.(driver.Sparer)
	var missing []string
	for _, need := range []struct {
		name        string
		wanted, met bool
	}{
		{"Graceful", o.Require.Graceful, has.Graceful},
		{"Tracked", o.Require.Tracked, has.Tracked || has.Contained},
		{"Contained", o.Require.Contained, has.Contained},
		{"DiesWithHost", o.Require.DiesWithHost, has.DiesWithHost},
		{"Keep", len(o.Keep) > 0, spares},
		{"KeepLeftovers", o.KeepLeftovers, releases},
		{"HoldLeftovers", o.HoldLeftovers, waits},
		{"FailOnLeftovers", o.FailOnLeftovers, lists},
		{"DumpSignal", o.DumpSignal != nil, signals},
		{"Limits", o.backendLimits() != driver.Limits{}, limits},
		{"SampledLimits", o.sampled(), lists},
	} {
		if need.wanted && !need.met {
			missing = append(missing, need.name)
		}
	}
	if missing != nil {
		return fmt.Errorf("%w: does not provide %s", driver.ErrUnavailable, strings.Join(missing, ", "))
	}
	return nil
}

type noBackendError []PassedOver

func (e noBackendError) Error() string {
	reasons := make([]string, len(e))
	for i, p := range e {
		reasons[i] = p.Backend + ": " + p.Reason.Error()
	}
	return "proctree: no backend can run the tree: " + strings.Join(reasons, "; ")
}

func (e noBackendError) Unwrap() []error {
	reasons := make([]error, len(e))
	for i, p := range e {
		reasons[i] = p.Reason
	}
	return reasons
}
