package proctree_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/proctree/driver"
)

type oddSignal struct{}

func (oddSignal) Signal()        {}
func (oddSignal) String() string { return "odd" }

func TestBadInput(t *testing.T) {
	t.Parallel()
	missing := filepath.Join(t.TempDir(), "missing")
	for name, c := range map[string]struct {
		spoil   func(*proctree.Cmd)
		text    string
		targets []error
	}{
		"empty command":     {func(c *proctree.Cmd) { c.Path = "" }, "the command is empty", nil},
		"missing command":   {func(c *proctree.Cmd) { c.Path, c.Env = "no-such", []string{"PATH=" + missing} }, missing, []error{exec.ErrNotFound}},
		"missing file":      {func(c *proctree.Cmd) { c.Path = missing }, "missing", []error{exec.ErrNotFound}},
		"missing directory": {func(c *proctree.Cmd) { c.Dir = missing }, "working directory: chdir " + missing, []error{fs.ErrNotExist}},
		"file as directory": {func(c *proctree.Cmd) { c.Dir = fixture.Path() }, "not a directory", nil},
		"NUL in the name":   {func(c *proctree.Cmd) { c.Path += "\x00" }, "name contains a NUL", nil},
		"NUL in argument":   {func(c *proctree.Cmd) { c.Args = []string{"x", "secret\x00"} }, "argument 1 contains a NUL", nil},
		"NUL in variable":   {func(c *proctree.Cmd) { c.Env = []string{"KEY=secret\x00"} }, `"KEY" contains a NUL`, nil},
		"NUL in directory":  {func(c *proctree.Cmd) { c.Dir = "a\x00" }, "directory's name contains a NUL", nil},
		"nil driver":        {func(c *proctree.Cmd) { c.Drivers = []proctree.Driver{nil} }, "Drivers[0] is nil", nil},
		"odd signal":        {func(c *proctree.Cmd) { c.StopSignal = oddSignal{} }, `StopSignal "odd"`, nil},
		"negative memory":   {func(c *proctree.Cmd) { c.Limits.Memory = -1 }, "Limits.Memory", nil},
		"negative count":    {func(c *proctree.Cmd) { c.Limits.Processes = -1 }, "Limits.Processes", nil},
		"NaN CPUs":          {func(c *proctree.Cmd) { c.Limits.CPUs = math.NaN() }, "Limits.CPUs", nil},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := command(fixture.Print("ran"))
			stdout, err := cmd.StdoutPipe()
			must(t, err)
			c.spoil(cmd)
			err = cmd.Start()
			wantError(t, err, c.text, c.targets...)
			if errors.Is(err, exec.ErrNotFound) != slices.Contains(c.targets, exec.ErrNotFound) || strings.Contains(fmt.Sprint(err), "secret") {
				t.Errorf("misleading or indiscreet error: %v", err)
			}
			if out, readErr := io.ReadAll(stdout); len(out) > 0 || readErr != nil {
				t.Errorf("the pipe gave %q, %v; want its end", out, readErr)
			}
			if waitErr := wait(t, cmd); fmt.Sprint(waitErr) != fmt.Sprint(err) || cmd.Result() != nil || cmd.Pid() != 0 {
				t.Errorf("afterwards: Wait %v, Result %v, Pid %d", waitErr, cmd.Result(), cmd.Pid())
			}
		})
	}
}

func TestCallsOutOfOrder(t *testing.T) {
	t.Parallel()
	cmd := command()
	_, membersErr := cmd.Members()
	_, rootErr := cmd.WaitRoot(t.Context())
	for _, err := range []error{cmd.Wait(), cmd.Stop(t.Context()), cmd.Kill(), cmd.Signal(os.Kill), cmd.Resume(), membersErr, rootErr} {
		wantError(t, err, "not started", proctree.ErrNotStarted)
	}
	must(t, cmd.Run())

	_, pipeErr := cmd.StdinPipe()
	_, outputErr := cmd.Output()
	for _, err := range []error{cmd.Start(), pipeErr, outputErr} {
		wantError(t, err, "already started")
	}
	for _, err := range []error{cmd.Signal(os.Kill), cmd.SignalRoot(os.Kill), cmd.Suspend(t.Context())} {
		wantError(t, err, "", os.ErrProcessDone)
	}
	must(t, errors.Join(cmd.Wait(), cmd.Stop(t.Context()), cmd.Kill()))
	if r := cmd.Result(); r.Stopped || r.EndedBy != proctree.StepExit || r.Duration <= 0 {
		t.Errorf("late calls changed the result: %+v", r)
	}
}

func TestEndedContextStartsNothing(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	cmd := proctree.CommandContext(ctx, fixture.Path(), fixture.Args()...)
	if wantError(t, cmd.Start(), "", context.Canceled); cmd.Pid() != 0 {
		t.Error("a root was started")
	}
}

func TestChildsPathWins(t *testing.T) {
	hosts, childs := t.TempDir(), t.TempDir()
	name := filepath.Base(fixture.Path())
	must(t, os.WriteFile(filepath.Join(hosts, name), []byte("not a program"), 0o755))
	t.Setenv("PATH", hosts)
	cmd := proctree.Command(name, fixture.Args(fixture.Print("child's"))...)
	cmd.Env = []string{"PATH=" + childs + string(os.PathListSeparator) + filepath.Dir(fixture.Path())}
	if path, err := cmd.LookPath(); path != fixture.Path() {
		t.Errorf("LookPath() = %q, %v; want %q", path, err, fixture.Path())
	}
	if got := output(t, cmd); got != "child's" || cmd.Path != name {
		t.Errorf("got %q, with Path %q", got, cmd.Path)
	}
}

func TestEnvironMatchesOSExec(t *testing.T) {
	t.Setenv("PROCTREE_MARKER", "")
	for _, env := range [][]string{nil, {}, {"A=1", "B=2", "A=3", "a=4", "", "PWD=/x"}} {
		for _, dir := range []string{"", "..", t.TempDir()} {
			ours, theirs := &proctree.Cmd{Env: env, Dir: dir}, &exec.Cmd{Env: env, Dir: dir}
			if got, want := ours.Environ(), theirs.Environ(); !slices.Equal(got, want) {
				t.Errorf("Env %q, Dir %q: got %q, want %q", env, dir, got, want)
			}
		}
	}
}

func TestMarkerNestsButDoesNotSpread(t *testing.T) {
	t.Setenv("PROCTREE_MARKER", "outer")
	drivers := proctree.DefaultDrivers()
	cmd := command(fixture.PrintEnv())
	cmd.Env, cmd.Drivers = []string{"A=1"}, drivers[len(drivers)-1:]
	_, token, _ := strings.Cut(output(t, cmd), "PROCTREE_MARKER=outer,")
	if token, _, _ = strings.Cut(token, "\n"); len(token) != 32 {
		t.Errorf("the root's own token is %q", token)
	}
	if env := cmd.Environ(); !slices.Contains(env, "PROCTREE_MARKER=outer") {
		t.Errorf("Environ() = %q, want the outer token alone", env)
	}
}

func TestDriversArePassedOverWithReasons(t *testing.T) {
	t.Parallel()
	closed := false
	late := altered{name: "late", wrap: func(b driver.Backend) driver.Backend {
		return unstartable{b, fmt.Errorf("%w: in Start", driver.ErrUnavailable), &closed}
	}}
	early := altered{name: "early", refusal: fmt.Errorf("%w: in Open", driver.ErrUnavailable)}
	cmd := command(fixture.Print("once"))
	cmd.Drivers = []proctree.Driver{early, late, bareDriver}
	got := output(t, cmd)
	r := cmd.Result()
	if want := "[{early unavailable: in Open} {late unavailable: in Start}]"; got != "once" || !closed || r.Backend != "bare" || fmt.Sprint(r.PassedOver) != want {
		t.Errorf("output %q, closed %v, result %+v", got, closed, r)
	}

	cmd = command()
	cmd.Drivers = []proctree.Driver{early, late}
	wantError(t, cmd.Start(), "early: unavailable: in Open; late: unavailable: in Start", driver.ErrUnavailable)

	cmd = command()
	cmd.Drivers = []proctree.Driver{altered{refusal: io.ErrNoProgress}, bareDriver}
	wantError(t, cmd.Start(), "", io.ErrNoProgress)
}

func TestRequestsAreNeverDropped(t *testing.T) {
	t.Parallel()
	for lacking, opts := range map[string]proctree.Options{
		"Graceful, Tracked":       {Require: proctree.Guarantees{Graceful: true, Tracked: true}},
		"Contained, DiesWithHost": {Require: proctree.Guarantees{Contained: true, DiesWithHost: true}},
		"KeepLeftovers":           {KeepLeftovers: true},
		"Limits":                  {Limits: proctree.Limits{CPUs: 1}},
	} {
		cmd := command()
		cmd.Options, cmd.Drivers = opts, []proctree.Driver{bareDriver}
		wantError(t, cmd.Start(), "does not provide "+lacking, driver.ErrUnavailable)
	}
}

func TestNoHelperGivesUpDiesWithHost(t *testing.T) {
	t.Parallel()
	cmd := command()
	cmd.NoHelper = true
	must(t, cmd.Run())
	if r := cmd.Result(); r.Backend == "reaper" || r.Guarantees.DiesWithHost != (runtime.GOOS == "windows") {
		t.Errorf("got %+v", r)
	}
}

func TestStringIsSafeToPrint(t *testing.T) {
	if got, want := proctree.Command("a", "b c", "\x1b[2J").String(), `a "b c" \x1b[2J`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestFailedStartShowsNoSecret(t *testing.T) {
	t.Parallel()
	err := proctree.Command("API_TOKEN=s3cr3t").Run()
	if wantError(t, err, "API_TOKEN=***", exec.ErrNotFound); strings.Contains(fmt.Sprint(err), "s3cr3t") {
		t.Errorf("got %v", err)
	}
}
