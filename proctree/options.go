package proctree

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/goproctree/go-proctree/proctree/driver"
)

// The types that a Cmd shares with its backend.
type (
	// A Backend holds one tree, once.
	Backend = driver.Backend
	// A Driver makes Backends of one kind. Each package under backends has one.
	Driver = driver.Driver
	// Guarantees are the parts of the promise that a backend keeps.
	Guarantees = driver.Guarantees
	// Limits bound a whole tree's memory, processes and CPUs.
	Limits = driver.Limits
	// A Logger has the methods Debug, Info, Warn and Error, as in log/slog.
	Logger = driver.Logger
)

// What a zero Settle and a zero Grace stand for.
const (
	DefaultSettle = time.Second
	DefaultGrace  = 10 * time.Second
)

// Options say how a tree is held and ended. The zero value is the safe choice.
type Options struct {
	// Drivers are tried in order. If there are none, [DefaultDrivers] are.
	Drivers []Driver

	// Require makes Start fail rather than run the tree with less.
	Require Guarantees

	// Settle is how long members may take to finish after the root's own exit.
	// Negative is no time. Zero is one second, or up to thirty while a member is
	// still doing the root's work, as a filter on its output is: see [ErrCutShort].
	Settle time.Duration

	// Grace is how long the whole tree has between the request to exit and the
	// kill. Zero is ten seconds; negative kills without asking.
	Grace time.Duration

	// StopSignal is the request to exit. Nil is SIGTERM.
	StopSignal os.Signal

	// DumpSignal, if not nil, is sent to every member up to a second before the
	// request, for programs that print their stacks on SIGQUIT. Windows has none.
	DumpSignal os.Signal

	// IdleTimeout, if positive, stops the tree when it has written nothing to
	// Stdout or Stderr for that long while its root runs. Wait's error is then an
	// [*IdleError]. To be seen, output goes through a pipe even on its way to a
	// file, which must therefore stay open until the tree is over.
	IdleTimeout time.Duration

	// RootFirst is for a root that stops its children in its own way. The root is
	// asked at once, any other member when its parent has gone, and all that remain
	// at half of Grace. Wrappers such as npm and uv need no option.
	RootFirst bool

	// Linger is how long members get to exit unasked after the host's death, as
	// they may when their input ends. Zero is no time. Windows gives none.
	Linger time.Duration

	// Keep names programs or scripts to spare, besides the user's own, such as tmux or
	// a browser on its ordinary profile. What is spared, with all that it starts, is no
	// member: it is not signalled or waited for, and is listed in [Result.Spared]. The
	// root is never spared. KeepNothing makes members of the user's own programs too.
	Keep        []string
	KeepNothing bool

	// KeepLeftovers lets members outlive a root that exits by itself, and the
	// host too. The tree's pipes still close, so give such members files for
	// their output. A tree that is stopped is always stopped whole.
	KeepLeftovers bool

	// HoldLeftovers is for background jobs. Wait returns as soon as the root has
	// exited and all that it wrote is delivered. The others stay members until
	// they exit, the tree is stopped or the host dies; Done and Result wait for
	// that. They can still write, so Stdout and Stderr must be safe to use from
	// two goroutines. What they write after [Cmd.Output] has returned is dropped.
	HoldLeftovers bool

	// FailOnLeftovers makes Wait return [ErrLeftovers] if there were any, since
	// stopping one may have cut its work short.
	FailOnLeftovers bool

	// Foreground gives the tree the host's terminal by keeping it in the host's
	// job: Ctrl-C and Ctrl-Z reach both. If a member dies holding the terminal,
	// the host gets it back. Without Foreground, opening the terminal fails.
	//
	// In that job pgroup and polling cannot tell an orphan from the host's other
	// processes but by its marker, or on Linux its stamp. So elsewhere they do not
	// claim Tracked.
	Foreground bool

	// NoHelper starts no helper process, and accepts fewer guarantees: on Unix,
	// a tree then outlives a host that dies.
	NoHelper bool

	// Limits are enforced from the root's first instruction, or Start fails.
	Limits Limits

	// SampledLimits keeps to the limits on memory and processes by measuring the
	// tree, every 50 ms to every second, which works on any system. A tree that
	// is found over one is killed; between two samples, nothing holds it back.
	// Threads do not count as processes. The limit on CPUs is never sampled.
	SampledLimits bool

	// Cleanup holds commands to run, in order, when the tree is over.
	Cleanup []Cleanup

	// Logger, if not nil, is told of each step, and warned of leftovers. It
	// never sees an argument or an environment value, and the tree does not wait
	// for it.
	Logger Logger
}

func (o *Options) grace() time.Duration { return max(cmp.Or(o.Grace, DefaultGrace), 0) }

func (o *Options) config(log Logger) driver.Config {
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
	if err := join(checkSignal("StopSignal", o.StopSignal), checkSignal("DumpSignal", o.DumpSignal)); err != nil {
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
