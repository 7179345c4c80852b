package proctree_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/proctree/driver"
)

func TestExitCode(t *testing.T) {
	eachDriver(t, func(t *testing.T, only []proctree.Driver) {
		cmd := command(fixture.Print("out"), fixture.PrintErr("why"), fixture.Exit(3))
		cmd.Drivers = only
		out, err := cmd.Output()
		exit, ok := err.(*proctree.ExitError) //nolint:errorlint // a plain assertion works with os/exec, so it must here
		if !ok || exit.ExitCode() != 3 || exit.Error() != "exit status 3" || string(exit.Stderr) != "why" || string(out) != "out" {
			t.Errorf("got %q, %#v", out, err)
		}
		if r := cmd.Result(); r.Backend != only[0].Name() || r.Exit.Code != 3 || r.EndedBy != proctree.StepExit || r.Leftovers != nil {
			t.Errorf("got %+v", r)
		}
	})
}

// Nobody calls Wait until the tree is gone.
func TestLeftoversAreNamedAndStopped(t *testing.T) {
	eachDriver(t, func(t *testing.T, only []proctree.Driver) {
		board := fixture.NewBoard(t)
		cmd := command(fixture.Daemon(fixture.Plain, fixture.Note("secret"), board.Mark("daemon"), fixture.Hang()), board.After("daemon"))
		var log bytes.Buffer
		cmd.Drivers, cmd.Settle = only, -1
		cmd.Env = append(os.Environ(), "KEY=secret")
		cmd.Logger = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
		start(t, cmd)
		daemon := board.Await(t, "daemon")
		witness.AwaitGone(t, daemon)
		must(t, wait(t, cmd))

		r := cmd.Result()
		if len(r.Leftovers) != 1 || r.Leftovers[0].Pid != daemon.Pid || r.Leftovers[0].Args[0] != fixture.Path() || r.Stopped || r.EndedBy == proctree.StepExit {
			t.Fatalf("got %+v, want %v as the leftover", r, daemon)
		}
		if !strings.Contains(log.String(), "WARN") || !strings.Contains(log.String(), r.Leftovers[0].String()) || strings.Contains(log.String(), "secret") {
			t.Errorf("the log is:\n%s", &log)
		}
	})
}

func TestSettleLetsMembersFinish(t *testing.T) {
	eachDriver(t, func(t *testing.T, only []proctree.Driver) {
		board := fixture.NewBoard(t)
		cmd := command(fixture.Spawn(fixture.Plain, board.After("root gone"), fixture.Flood(1, 200_000)), fixture.Exit(4))
		var out bytes.Buffer
		cmd.Drivers, cmd.Settle, cmd.Stdout = only, never, &out
		start(t, cmd)
		if exit, err := cmd.WaitRoot(t.Context()); exit.Code != 4 || err != nil || cmd.Result() != nil {
			t.Errorf("WaitRoot() = %v, %v, with result %v", exit, err, cmd.Result())
		}
		must(t, board.Post("root gone"))
		wantError(t, wait(t, cmd), "exit status 4")
		if r := cmd.Result(); out.Len() != 200_000 || r.Leftovers != nil || r.EndedBy != proctree.StepExit {
			t.Errorf("got %d bytes and %+v", out.Len(), r)
		}
	})
}

func TestKeepLeftovers(t *testing.T) {
	eachDriver(t, func(t *testing.T, only []proctree.Driver) {
		board := fixture.NewBoard(t)
		cmd := command(fixture.Spawn(fixture.Plain, board.Mark("kept"), board.After("over"), board.Mark("ran on"), fixture.Hang()),
			board.After("kept"), fixture.Print("bye"))
		cmd.Drivers, cmd.Settle, cmd.KeepLeftovers = only, -1, true
		out := output(t, cmd) // though the leftover holds the pipe
		must(t, errors.Join(cmd.Kill(), board.Post("over")))
		kept := board.Await(t, "ran on")
		if r := cmd.Result(); out != "bye" || r.EndedBy != proctree.StepRelease || len(r.Leftovers) != 1 || r.Leftovers[0].Pid != kept.Pid {
			t.Errorf("got %q and %+v", out, r)
		}
		if got, want := witness.Cgroup(kept.Pid), witness.Cgroup(os.Getpid()); got != want {
			t.Errorf("the leftover is in cgroup %q, want the host's, %q", got, want)
		}
	})
}

// stubborn starts a root and a child that both ignore the request to exit.
func stubborn(ctx context.Context, t *testing.T, opts proctree.Options) (*proctree.Cmd, fixture.Board) {
	board := fixture.NewBoard(t)
	cmd := proctree.CommandContext(ctx, fixture.Path(), fixture.Args(fixture.OnStop(board.Mark("asked")),
		fixture.Spawn(fixture.Plain, fixture.IgnoreStop(), board.Mark("child"), fixture.Hang()), board.Mark("root"), fixture.Hang())...)
	cmd.Options = opts
	start(t, cmd)
	board.Await(t, "root")
	board.Await(t, "child")
	return cmd, board
}

func TestStopEndsEvenATreeThatKeepsLeftovers(t *testing.T) {
	eachDriver(t, func(t *testing.T, only []proctree.Driver) {
		cmd, board := stubborn(t.Context(), t, proctree.Options{Drivers: only, Grace: 20 * time.Millisecond, KeepLeftovers: true})
		members, err := cmd.Members()
		child := slices.IndexFunc(members, func(p proctree.Process) bool { return p.Parent == cmd.Pid() })
		if err != nil || len(members) != 2 || child < 0 || members[child].Name == "" || time.Since(members[child].Started).Abs() > time.Minute {
			t.Errorf("Members() = %#v, %v", members, err)
		}
		must(t, cmd.Stop(t.Context()))
		board.Gone(t)
		wantError(t, wait(t, cmd), "")
		if r := cmd.Result(); !r.Stopped || r.EndedBy != proctree.StepKill || r.Leftovers != nil || r.Survivors != nil {
			t.Errorf("got %+v", r)
		}
	})
}

func TestContextStopsTheTree(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancelCause(t.Context())
	cmd, board := stubborn(ctx, t, proctree.Options{Grace: -1})
	cancel(io.ErrNoProgress)
	err := wait(t, cmd)
	board.Gone(t)
	wantError(t, err, "", context.Canceled, io.ErrNoProgress)
	if _, ok := err.(*proctree.ExitError); !ok || len(board.Marks("asked")) > 0 { //nolint:errorlint // as with os/exec
		t.Errorf("got %v after %d requests, want an ExitError after none", err, len(board.Marks("asked")))
	}
}

func TestEverythingRacesWithStart(t *testing.T) {
	eachDriver(t, func(t *testing.T, only []proctree.Driver) {
		board := fixture.NewBoard(t)
		for range 10 {
			cmd := command(fixture.Spawn(fixture.Plain, board.Mark("child"), fixture.Hang()), fixture.Hang())
			cmd.Drivers, cmd.Stdout = only, io.Discard
			var results [6]*proctree.Result
			var all sync.WaitGroup
			for i, call := range []func() error{
				cmd.Kill, cmd.Wait, cmd.Resume, func() error { return cmd.Stop(t.Context()) },
				func() error { _, err := cmd.Members(); return err }, func() error { _, err := cmd.Usage(); return err },
			} {
				all.Go(func() {
					_, _ = call(), call()
					<-cmd.Done()
					results[i] = cmd.Result()
				})
			}
			must(t, errors.Join(cmd.Start(), cmd.Stop(t.Context())))
			all.Wait()
			if results[0] == nil || !results[0].Stopped || len(slices.Compact(results[:])) != 1 {
				t.Fatalf("got results %v", results)
			}
		}
		board.Gone(t)
	})
}

func TestFiveMethodsAreEnough(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	cmd := command(fixture.Spawn(fixture.Plain, board.Mark("child"), fixture.Hang()), board.After("child"), board.After("go"))
	cmd.Drivers, cmd.Settle = []proctree.Driver{bareDriver}, never
	start(t, cmd)
	_, membersErr := cmd.Members()
	for _, err := range []error{membersErr, cmd.Signal(os.Kill), cmd.Suspend(t.Context())} {
		wantError(t, err, "backend bare cannot", errors.ErrUnsupported)
	}
	must(t, board.Post("go"))
	must(t, wait(t, cmd))
	board.Gone(t)
	if usage, err := cmd.Usage(); usage.CPUCoverage != proctree.CoverageUnknown || err != nil {
		t.Errorf("Usage() = %+v, %v", usage, err)
	}
}

// powerless cannot signal its members, though its Close can.
type powerless struct {
	driver.Backend
	driver.Lister
}

func (powerless) Terminate(context.Context) error { return errors.ErrUnsupported }
func (powerless) Kill(context.Context) error      { return syscall.EPERM }

func TestSurvivorsAreNamed(t *testing.T) {
	t.Parallel()
	d := altered{wrap: func(b driver.Backend) driver.Backend { return powerless{b, b.(driver.Lister)} }}
	board := fixture.NewBoard(t)
	cmd := command(board.Mark("root"), fixture.Hang())
	cmd.Drivers, cmd.Grace = []proctree.Driver{d}, never
	must(t, cmd.Start())
	board.Await(t, "root")
	members, err := cmd.Members()
	if err != nil || len(members) != 1 {
		t.Fatalf("Members() = %v, %v", members, err)
	}
	wantError(t, cmd.Stop(t.Context()), "survivors "+members[0].String(), syscall.EPERM)
	wantError(t, wait(t, cmd), "the root has not exited", syscall.EPERM)
	if r := cmd.Result(); len(r.Survivors) != 1 || r.Survivors[0].Pid != cmd.Pid() || !r.Exit.Unknown {
		t.Errorf("got %+v", r)
	}
}

// stuck has no process, and acts like a tree that is stuck in the kernel.
type stuck struct{}

func (stuck) Name() string { return "stuck" }

func (s stuck) Open(driver.Config) (driver.Backend, driver.Guarantees, error) {
	return s, driver.Guarantees{}, nil
}

func (stuck) Start(context.Context, *driver.Spec) (int, error) { return 1 << 30, nil }
func (s stuck) Wait(ctx context.Context) (driver.Exit, error)  { return driver.Exit{}, s.Kill(ctx) }
func (s stuck) Terminate(ctx context.Context) error            { return s.Kill(ctx) }
func (stuck) Close() error                                     { return nil }

func (stuck) Kill(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestStopGivesUpWithinItsBound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cmd := command()
		cmd.Drivers = []proctree.Driver{stuck{}}
		cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr // the null device's timer cannot enter a bubble
		must(t, cmd.Start())
		began := time.Now()
		wantError(t, cmd.Stop(t.Context()), "still there")
		if took := time.Since(began); took > proctree.DefaultGrace+10*time.Second {
			t.Errorf("Stop took %v", took)
		}
	})
}

// laggard has no process, and acts like a tree that is found and killed just as the time runs out.
type laggard struct {
	stuck
	killed chan struct{}
}

func (l laggard) Open(driver.Config) (driver.Backend, driver.Guarantees, error) {
	return l, driver.Guarantees{}, nil
}

func (l laggard) Wait(ctx context.Context) (driver.Exit, error) {
	select {
	case <-l.killed:
		return driver.Exit{}, nil
	case <-ctx.Done():
		return driver.Exit{}, ctx.Err()
	}
}

func (l laggard) Kill(ctx context.Context) error {
	select {
	case <-l.killed:
		return nil
	default:
		defer close(l.killed)
		return l.stuck.Kill(ctx)
	}
}

func TestALateKillThatLeavesNothingIsNoFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cmd := command()
		cmd.Drivers = []proctree.Driver{laggard{killed: make(chan struct{})}}
		cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
		must(t, cmd.Start())
		must(t, cmd.Stop(t.Context()))
	})
}

func TestBlockedLoggerDoesNotHoldUpAKill(t *testing.T) {
	t.Parallel()
	unread, w := io.Pipe()
	defer unread.Close()
	logger := slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{Level: slog.LevelDebug}))
	ctx, cancel := context.WithCancel(t.Context())
	cmd, board := stubborn(ctx, t, proctree.Options{Logger: logger, Grace: time.Millisecond})
	cancel()
	wantError(t, wait(t, cmd), "", context.Canceled)
	board.Gone(t)
}

func TestHelpersForOSExecReadTheExit(t *testing.T) {
	t.Parallel()
	for name, opts := range map[string]proctree.Options{"plain": {}, "held": {HoldLeftovers: true}} {
		cmd := command(fixture.PrintErr("why"), fixture.Exit(3))
		cmd.Options = opts
		_, err := cmd.Output()
		exit, ok := errors.AsType[*exec.ExitError](fmt.Errorf("wrapped: %w", err))
		if !ok || exit.ExitCode() != 3 || exit.Pid() != cmd.Pid() || string(exit.Stderr) != "why" {
			t.Errorf("%s: %v gave %#v", name, err, exit)
		}
	}
	if errors.As(&proctree.ExitError{Exit: proctree.Exit{Code: -1, Unknown: true}}, new(*exec.ExitError)) {
		t.Error("an unknown status passes for a known one")
	}
}
