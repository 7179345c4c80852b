package jobobject

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/windows"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/environ"
	"github.com/goproctree/go-proctree/internal/winproc"
	"github.com/goproctree/go-proctree/proctree/driver"
)

type tree struct {
	backend.Lifecycle
	driver   Driver
	cfg      driver.Config
	settings settings
	console  console

	job        *job
	token      string        // "" if members may leave
	resumes    bool          // Adopt is to resume the root
	root       *winproc.Root // nil before Start
	sieve      *winproc.Sieve
	ties       ties
	suspension winproc.Suspension
	outsiders  atomic.Pointer[outsideWatch] // nil before Start, after Release, and if members may leave
	notices    *subscription                // nil unless a limit can be hit

	gentle                  atomic.Bool
	hitMemory, hitProcesses atomic.Bool
	allDead                 atomic.Bool // countDying has found nobody
}

var _ interface {
	backend.Adopter
	driver.LimitReporter
} = (*tree)(nil)

func (d Driver) open(cfg driver.Config) (driver.Backend, driver.Guarantees, error) {
	b, err := d.newBackend(cfg, hostConsole{})
	if err != nil {
		return nil, driver.Guarantees{}, err
	}
	return b, b.Guarantees(), nil
}

func (d Driver) newBackend(cfg driver.Config, con console) (*tree, error) {
	if err := winproc.CheckStopSignal(cfg.StopSignal); err != nil {
		return nil, err
	}
	b := &tree{driver: d, cfg: cfg, console: con, sieve: winproc.NewSieve(backend.Keep(cfg))}
	b.gentle.Store(true)
	if reason := whyNotGentle(cfg, con); reason != nil {
		if err := b.forgoGentle(reason); err != nil {
			return nil, err
		}
	}
	if err := b.makeJob(); err != nil {
		return nil, backend.Unavailable(err)
	}
	return b, nil
}

func (b *tree) makeJob() (err error) {
	limits := b.cfg.Limits
	processors := windows.GetActiveProcessorCount(windows.ALL_PROCESSOR_GROUPS)
	if b.settings, err = newSettings(limits, b.driver.AllowBreakaway, processors); err != nil {
		return err
	}
	if b.job, err = newJob(); err != nil {
		return err
	}
	if err = b.job.apply(b.settings); err == nil && (limits.Memory > 0 || limits.Processes > 0) {
		err = b.watchLimits()
	}
	if err != nil {
		_ = b.Close() // the job is empty
	}
	return err
}

func (b *tree) watchLimits() (err error) {
	if b.notices, err = subscribe(b.onNotice); err != nil {
		return err
	}
	return b.notices.attach(b.job)
}

// Guarantees implements [driver.Reviser]: a SysProcAttr can rule out Graceful.
func (b *tree) Guarantees() driver.Guarantees {
	sealed := !b.driver.AllowBreakaway
	return driver.Guarantees{Graceful: b.gentle.Load(), Tracked: sealed, Contained: sealed, DiesWithHost: true}
}

// Start implements [driver.Backend].
func (b *tree) Start(ctx context.Context, spec *driver.Spec) (pid int, err error) {
	if spec, err = b.mark(ctx, spec); err != nil {
		return 0, err
	}
	err = b.job.use(func(job windows.Handle) (err error) {
		b.root, err = winproc.StartRoot(spec, winproc.Placement{Job: job, NewGroup: b.gentle.Load()})
		return err
	})
	if err == nil {
		err = b.follow() // if it fails, Close ends the job
	}
	if err != nil {
		return 0, err
	}
	return b.root.Pid, nil
}

// Prepare implements [backend.Adopter]. The root is suspended until it is in the job.
func (b *tree) Prepare(ctx context.Context, spec *driver.Spec) (*driver.Spec, error) {
	spec, err := b.mark(ctx, spec)
	if err != nil {
		return nil, err
	}
	attr := *cmp.Or(spec.SysProcAttr, new(syscall.SysProcAttr))
	b.resumes = attr.CreationFlags&windows.CREATE_SUSPENDED == 0
	attr.CreationFlags |= windows.CREATE_SUSPENDED
	spec.SysProcAttr = &attr
	return spec, nil
}

// Adopt implements [backend.Adopter].
func (b *tree) Adopt(pid int) error {
	p, err := winproc.Open(pid)
	if err != nil {
		return err
	}
	b.root = &winproc.Root{Process: p}
	if err = b.job.use(p.Join); err == nil && b.resumes {
		err = p.Resume()
	}
	if err != nil {
		return err
	}
	return b.follow()
}

// mark begins a start, and returns a copy of spec.
func (b *tree) mark(ctx context.Context, spec *driver.Spec) (*driver.Spec, error) {
	if err := b.Begin(ctx); err != nil {
		return nil, err
	}
	if b.gentle.Load() && (winproc.LeavesConsole(spec.SysProcAttr) || winproc.OnPseudoConsole(spec.Files)) {
		if err := b.forgoGentle(errors.New("CTRL_BREAK needs the host's console, and SysProcAttr or a terminal takes the root off it")); err != nil {
			return nil, err
		}
	}
	marked := *spec
	if !b.driver.AllowBreakaway {
		b.token = environ.NewToken()
		marked.Env = environ.Mark(spec.Env, b.token)
	}
	return &marked, nil
}

// follow takes up a root that is in the job.
func (b *tree) follow() error {
	b.sieve.Root = b.root.Pid
	if b.token != "" {
		if err := b.watchOutside(b.root.Process, b.token); err != nil {
			return err
		}
	}
	b.MarkStarted(b.root)
	if !b.cfg.KeepNothing {
		b.watchForSpared()
	}
	return nil
}

// RootStatus implements [backend.Own].
func (b *tree) RootStatus() (syscall.WaitStatus, syscall.Rusage, bool) { return b.root.Status() }

// LeaveRoot implements [backend.Own]. Windows has no reaping.
func (*tree) LeaveRoot() bool { return true }

// Signal implements [driver.Signaler].
func (b *tree) Signal(sig os.Signal) error {
	switch {
	case b.Released():
		return os.ErrProcessDone
	case sig == os.Kill:
		return b.killOnce()
	case sig == os.Interrupt:
		return b.interrupt()
	}
	return winproc.Unsupported(sig)
}

// Usage implements [driver.Meter]. Memory is what the members had committed.
func (b *tree) Usage() (driver.Usage, error) { return b.job.usage() }

// Release implements [driver.Releaser].
func (b *tree) Release() error {
	if err := b.Resume(); err != nil {
		return err
	}
	b.ties.Lock()
	defer b.ties.Unlock()
	if err := b.job.lift(b.settings); err != nil {
		return err
	}
	b.ties.holdOnly(nil)
	b.MarkReleased()
	b.forgetOutside()
	return nil
}

// Close implements [driver.Backend].
func (b *tree) Close() error {
	return b.CloseOnce(b.Kill, func(time.Time, bool) (err error) {
		b.ties.Lock()
		defer b.ties.Unlock()
		if b.sieve.Sparing() {
			err = unlessClosed(b.job.lift(b.settings))
		}
		b.ties.close()
		b.forgetOutside()
		b.job.close()
		b.root.Close()
		_ = b.Resume() // only for the handles: the paused are dead
		if b.notices != nil {
			b.notices.cancel()
		}
		return err
	})
}
