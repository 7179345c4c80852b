package exec_test

import (
	"context"
	"errors"
	"io"
	"os"
	osexec "os/exec"
	"sync"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/exec"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/proctree/driver"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func command(steps ...fixture.Step) *exec.Cmd {
	return exec.Command(fixture.Path(), fixture.Args(steps...)...)
}

// family is a root with a daemon that ignores requests to exit.
func family(board fixture.Board) []string {
	return fixture.Args(fixture.Daemon(fixture.Plain, fixture.IgnoreStop(), board.Mark("daemon"), fixture.Hang()), board.Mark("root"), fixture.Hang())
}

// together runs subtests that mostly wait, and so need not take turns as parallel ones do.
type together struct{ sync.WaitGroup }

func (all *together) run(t *testing.T, name string, test func(*testing.T)) {
	all.Go(func() { t.Run(name, test) })
}

func eachDriver(t *testing.T, test func(t *testing.T, opts proctree.Options)) {
	t.Parallel()
	for _, d := range proctree.DefaultDrivers() {
		t.Run(d.Name(), func(t *testing.T) {
			t.Parallel()
			testenv.NeedDriver(t, d)
			test(t, proctree.Options{Drivers: []proctree.Driver{d}})
		})
	}
}

func TestKillEndsTheTree(t *testing.T) {
	eachDriver(t, func(t *testing.T, opts proctree.Options) {
		board := fixture.NewBoard(t)
		cmd := exec.Command(fixture.Path(), family(board)...)
		cmd.Options, cmd.Stdout = opts, io.Discard
		must(t, cmd.Start())
		board.Await(t, "daemon")
		must(t, cmd.Process.Kill())
		board.Gone(t)
		if _, ok := cmd.Wait().(*osexec.ExitError); !ok || cmd.Tree().Result().Backend != opts.Drivers[0].Name() { //nolint:errorlint // it must be bare
			t.Errorf("got %v and %+v", cmd.ProcessState, cmd.Tree().Result())
		}
		if err := cmd.Process.Kill(); !errors.Is(err, os.ErrProcessDone) {
			t.Errorf("a kill after Wait gave %v", err)
		}
	})
}

func TestContextEndsTheTree(t *testing.T) {
	t.Parallel()
	for name, build := range map[string]func(context.Context, []string) (*exec.Cmd, error){
		"own": func(ctx context.Context, args []string) (*exec.Cmd, error) {
			return exec.CommandContext(ctx, fixture.Path(), args...), nil
		},
		"converted": func(ctx context.Context, args []string) (*exec.Cmd, error) {
			return exec.From(osexec.CommandContext(ctx, fixture.Path(), args...))
		},
	} {
		t.Run(name, func(t *testing.T) {
			board := fixture.NewBoard(t)
			ctx, cancel := context.WithCancel(t.Context())
			cmd, err := build(ctx, family(board))
			must(t, err)
			must(t, cmd.Start())
			daemon := board.Await(t, "daemon")
			cancel()
			witness.AwaitGone(t, daemon)
			if err := cmd.Wait(); err == nil {
				t.Error("Wait succeeded")
			}
		})
	}
}

func TestBlockedStdinDoesNotHoldUpWait(t *testing.T) {
	t.Parallel()
	blocked, release := io.Pipe()
	defer release.Close()
	cmd := command()
	cmd.Stdin = blocked
	must(t, cmd.Run())
}

func TestReleaseLetsTheTreeGo(t *testing.T) {
	eachDriver(t, func(t *testing.T, opts proctree.Options) {
		board := fixture.NewBoard(t)
		cmd := command(board.After("released"), fixture.Print("still heard"), fixture.Spawn(fixture.NoStdio, board.Mark("daemon"), fixture.Hang()))
		r, w := io.Pipe()
		cmd.Options, cmd.Stdout = opts, w
		must(t, cmd.Start())
		root := witness.Watch(cmd.Process.Pid)
		must(t, errors.Join(cmd.Process.Release(), board.Post("released")))
		_, err := io.ReadFull(r, make([]byte, len("still heard")))
		must(t, err)
		witness.AwaitGone(t, root)
		witness.Alive(t, board.Await(t, "daemon"))
		if step := cmd.Tree().Result().EndedBy; step != proctree.StepRelease || cmd.Process.Kill() == nil || cmd.Wait() == nil {
			t.Errorf("ended by %s, and still of use", step)
		}
	})
}

func TestProcessStateHasTheUsage(t *testing.T) {
	eachDriver(t, func(t *testing.T, opts proctree.Options) {
		cmd := command(fixture.Burn(100 * time.Millisecond))
		cmd.Options = opts
		must(t, cmd.Run())
		if state := cmd.ProcessState; state.UserTime()+state.SystemTime() < 80*time.Millisecond || state.Pid() != cmd.Process.Pid {
			t.Errorf("process %d used %v and %v", state.Pid(), state.UserTime(), state.SystemTime())
		}
	})
}

func TestFromTakesOverPipesAndCancel(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	built := osexec.CommandContext(ctx, fixture.Path(), fixture.Args(fixture.Cat(), fixture.Close(1), fixture.Hang())...)
	called := false
	built.Cancel = func() error {
		called = true
		return built.Process.Kill()
	}
	stdin, inErr := built.StdinPipe()
	stdout, outErr := built.StdoutPipe()
	cmd, err := exec.From(built)
	must(t, errors.Join(inErr, outErr, err))
	must(t, cmd.Start())
	_, err = io.WriteString(stdin, "hello")
	must(t, errors.Join(err, stdin.Close()))
	if out, err := io.ReadAll(stdout); string(out) != "hello" || err != nil {
		t.Errorf("got %q, %v", out, err)
	}
	cancel()
	if err := cmd.Wait(); err == nil || !called || built.ProcessState != cmd.ProcessState {
		t.Errorf("Wait() = %v, with Cancel called %v", err, called)
	}
	if _, err := exec.From(built); err == nil {
		t.Error("a started command was converted")
	}
}

func TestOptionsFailuresReachWait(t *testing.T) {
	t.Parallel()
	cmd := command(fixture.Hang())
	cmd.Options = proctree.Options{IdleTimeout: 100 * time.Millisecond, Grace: -1}
	_, err := cmd.Output()
	_, idle := errors.AsType[*proctree.IdleError](err)
	if _, failed := errors.AsType[*exec.ExitError](err); !idle || !failed {
		t.Errorf("got %v", err)
	}

	cmd = command(fixture.Spawn(fixture.Plain, fixture.Hang()))
	cmd.Options = proctree.Options{FailOnLeftovers: true, Settle: -1}
	if err := cmd.Run(); !errors.Is(err, proctree.ErrLeftovers) {
		t.Errorf("got %v", err)
	}
}

type absent struct{}

func (absent) Name() string { return "absent" }
func (absent) Open(driver.Config) (driver.Backend, driver.Guarantees, error) {
	return nil, driver.Guarantees{}, driver.ErrUnavailable
}

func TestWhatOptionsAskForIsNeverDropped(t *testing.T) {
	t.Parallel()
	cmd := command()
	cmd.Options.Drivers = []proctree.Driver{absent{}}
	if err := cmd.Run(); !errors.Is(err, driver.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}
