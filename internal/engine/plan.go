package engine

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/goproctree/go-proctree/internal/early/stop"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// A Plan says how a tree is held.
type Plan struct {
	Options Options
	Fate    stop.Fate

	// These leave something to a caller that does as os/exec does.
	LeaveRoot     bool // the reaping, if the root is the host's child
	LeaveStreams  bool // starting and draining them
	LeaveTerminal bool // its holder and modes

	// OutputDelay, unless it is zero, is the settle for as long as HoldsOutput says that a
	// leftover has the output open.
	OutputDelay time.Duration
	HoldsOutput func() bool
}

// Options is proctree.Options, which converts to it and says what each field means.
type Options struct {
	Drivers                                       []driver.Driver
	Require                                       driver.Guarantees
	Settle, Grace                                 time.Duration
	StopSignal, DumpSignal                        os.Signal
	IdleTimeout                                   time.Duration
	RootFirst                                     bool
	Linger                                        time.Duration
	Keep                                          []string
	KeepNothing                                   bool
	KeepLeftovers, HoldLeftovers, FailOnLeftovers bool
	Foreground, NoHelper                          bool
	Limits                                        driver.Limits
	SampledLimits                                 bool
	Cleanup                                       []Cleanup
	Logger                                        driver.Logger
}

// Cleanup is proctree.Cleanup.
type Cleanup = struct {
	Args    []string
	Timeout time.Duration
}

func (o *Options) grace() time.Duration { return max(cmp.Or(o.Grace, stop.Grace), 0) }

func (o *Options) config(log driver.Logger) driver.Config {
	if o.Logger == nil {
		log = nil
	}
	return driver.Config{
		Require:     o.Require,
		StopSignal:  o.StopSignal,
		Grace:       o.grace(),
		Linger:      max(o.Linger, 0),
		RootFirst:   o.RootFirst,
		Keep:        slices.Clone(o.Keep),
		KeepNothing: o.KeepNothing,
		Foreground:  o.Foreground,
		NoHelper:    o.NoHelper,
		Limits:      o.backendLimits(),
		Logger:      log,
	}
}

func (o *Options) validate() error {
	if err := Join(checkSignal("StopSignal", o.StopSignal), checkSignal("DumpSignal", o.DumpSignal)); err != nil {
		return err
	}
	switch {
	case o.DumpSignal != nil && runtime.GOOS == "windows":
		return fmt.Errorf("proctree: DumpSignal on Windows: %w", errors.ErrUnsupported)
	case o.IdleTimeout < 0:
		return fmt.Errorf("proctree: IdleTimeout is negative: %v", o.IdleTimeout)
	case o.HoldLeftovers && (o.KeepLeftovers || o.FailOnLeftovers):
		return errors.New("proctree: HoldLeftovers cannot be set with KeepLeftovers or FailOnLeftovers")
	case o.KeepNothing && len(o.Keep) > 0:
		return errors.New("proctree: KeepNothing cannot be set with Keep")
	case slices.Contains(o.Keep, ""):
		return errors.New("proctree: a name in Keep is empty")
	}
	for i, d := range o.Drivers {
		if d == nil {
			return fmt.Errorf("proctree: Drivers[%d] is nil", i)
		}
	}
	switch l := o.Limits; {
	case l.Memory < 0:
		return fmt.Errorf("proctree: Limits.Memory is negative: %d", l.Memory)
	case l.Processes < 0:
		return fmt.Errorf("proctree: Limits.Processes is negative: %d", l.Processes)
	case l.CPUs < 0, math.IsNaN(l.CPUs), math.IsInf(l.CPUs, 0):
		return fmt.Errorf("proctree: Limits.CPUs is not a number of processors: %v", l.CPUs)
	}
	return nil
}
