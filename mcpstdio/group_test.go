package mcpstdio_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/mcpstdio"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/proctree/driver"
)

func newGroup(t *testing.T) *mcpstdio.Group {
	var g mcpstdio.Group
	t.Cleanup(func() {
		if err := g.Shutdown(t.Context()); err != nil { // the context has ended, so this kills
			t.Error(err)
		}
	})
	return &g
}

func wantNames(t *testing.T, conns map[string]*mcpstdio.Conn, want ...string) {
	t.Helper()
	if got := slices.Sorted(maps.Keys(conns)); !slices.Equal(got, want) {
		t.Errorf("got servers %q, want %q", got, want)
	}
}

func TestGroup(t *testing.T) {
	t.Parallel()
	g, cat := newGroup(t), server(fixture.Cat())
	conns, err := g.StartAll(t.Context(), map[string]mcpstdio.Server{"a": cat, "b": cat, "bad": {Command: "no-such-server"}})
	if wantText(t, err, `"bad"`); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("got %v", err)
	}
	wantNames(t, conns, "a", "b")
	wantNames(t, g.Conns(), "a", "b")

	_, err = g.Start(t.Context(), "a", cat)
	wantText(t, err, `already has a server named "a"`)
	mustClose(t, conns["a"])
	wantNames(t, g.Conns(), "b")
	again, err := g.Start(t.Context(), "a", cat)
	if err != nil {
		t.Fatal(err)
	}

	if err := errors.Join(echo(again), echo(conns["b"]), g.Shutdown(t.Context())); err != nil {
		t.Fatal(err)
	}
	if result := again.Cmd().Result(); result == nil || result.Stopped {
		t.Errorf("the Result is %+v", result)
	}
	wantNames(t, g.Conns())
	if _, err := g.Start(t.Context(), "late", cat); !errors.Is(err, mcpstdio.ErrGroupClosed) {
		t.Errorf("a late start gave %v", err)
	}
}

// None of these servers can end before the deadline, so that all of them see
// their stdin close shows that they are closed at the same time.
func TestShutdownClosesAllAtOnceUnderOneDeadline(t *testing.T) {
	t.Parallel()
	g, board := newGroup(t), fixture.NewBoard(t)
	servers := make(map[string]mcpstdio.Server)
	for i := range 24 {
		s := server(fixture.IgnoreStop(), fixture.Drain(), board.Mark("asked"), fixture.Hang())
		s.Grace = never
		servers[fmt.Sprint(i)] = s
	}
	if _, err := g.StartAll(t.Context(), servers); err != nil {
		t.Fatal(err)
	}
	ctx, deadline := context.WithCancel(t.Context())
	defer deadline()
	shutdown := background(t, func() error { return g.Shutdown(ctx) })
	witness.Eventually(t, "every stdin to close", func() bool { return len(board.Marks("asked")) == len(servers) })
	deadline()
	if err := shutdown(); err != nil {
		t.Error(err)
	}
	board.Gone(t)
}

// A heldDriver keeps a start waiting, and then leaves it to the next driver.
type heldDriver struct{ entered, release chan struct{} }

func (heldDriver) Name() string { return "held" }

func (d heldDriver) Open(driver.Config) (driver.Backend, driver.Guarantees, error) {
	d.entered <- struct{}{}
	<-d.release
	return nil, driver.Guarantees{}, driver.ErrUnavailable
}

func TestShutdownIncludesServersStillStarting(t *testing.T) {
	t.Parallel()
	g, board := newGroup(t), fixture.NewBoard(t)
	held := heldDriver{make(chan struct{}), make(chan struct{})}
	s := hurried(child(board), fixture.Hang())
	s.Drivers = append([]proctree.Driver{held}, proctree.DefaultDrivers()...)
	started := background(t, func() error {
		_, err := g.StartAll(t.Context(), map[string]mcpstdio.Server{"a": s, "b": s})
		return err
	})
	<-held.entered
	<-held.entered // so they start in parallel

	shutdown := background(t, func() error { return g.Shutdown(t.Context()) })
	witness.Eventually(t, "Shutdown to begin", func() bool {
		_, err := g.Start(t.Context(), "a", s)
		return errors.Is(err, mcpstdio.ErrGroupClosed)
	})
	close(held.release)
	if err := shutdown(); err != nil {
		t.Error(err)
	}
	board.Gone(t)
	if err := started(); !errors.Is(err, mcpstdio.ErrGroupClosed) {
		t.Errorf("StartAll gave %v", err)
	}
}

func TestSuperviseGivesUp(t *testing.T) {
	t.Parallel()
	for limit, want := range map[int]int{-1: 1, 2: 3, 0: 6} {
		board := fixture.NewBoard(t)
		s := hurried(child(board), fixture.PrintErr("no database"), fixture.Exit(3))
		s.Settle = -1
		runs := 0
		err := newGroup(t).Supervise(t.Context(), "db", s, mcpstdio.Restart{Limit: limit, Delay: time.Millisecond},
			func(ctx context.Context, _ *mcpstdio.Conn) error {
				runs++
				<-ctx.Done()
				wantExit(t, context.Cause(ctx), 3)
				return nil
			})
		wantExit(t, err, 3)
		wantText(t, err, "no database", fmt.Sprintf("after %d restarts", want-1))
		if board.Gone(t); runs != want {
			t.Errorf("Limit %d: %d runs, want %d", limit, runs, want)
		}
	}
}

func TestSuperviseStartsAfreshAndForgetsOldFailures(t *testing.T) {
	t.Parallel()
	g, errDone := newGroup(t), errors.New("done")
	var earlier []witness.Process
	r := mcpstdio.Restart{Limit: 1, Delay: time.Millisecond, ResetAfter: time.Nanosecond}
	err := g.Supervise(t.Context(), "cat", server(fixture.Cat()), r, func(ctx context.Context, conn *mcpstdio.Conn) error {
		witness.Gone(t, earlier...)
		earlier = append(earlier, witness.Watch(conn.Cmd().Pid()))
		if err := echo(conn); err != nil || g.Conns()["cat"] != conn { // a replay would come first
			t.Errorf("echo gave %v, and the group lists %v", err, g.Conns())
		}
		if len(earlier) == 4 {
			return errDone
		}
		_, err := io.WriteString(conn, pong)
		err = errors.Join(err, conn.Cmd().Kill())
		<-ctx.Done()
		return err
	})
	if !errors.Is(err, errDone) {
		t.Errorf("got %v after %d runs", err, len(earlier))
	}
	witness.Gone(t, earlier...)
}

// A warnings channel is a Logger that receives each warning.
type warnings chan string

func (w warnings) Warn(msg string, _ ...any) { w <- msg }
func (warnings) Debug(string, ...any)        {}
func (warnings) Info(string, ...any)         {}
func (warnings) Error(string, ...any)        {}

func TestSuperviseEnds(t *testing.T) {
	t.Parallel()
	for _, want := range []error{context.Canceled, mcpstdio.ErrGroupClosed} {
		for state, last := range map[string]fixture.Step{"running": fixture.Drain(), "waiting to restart": fixture.Exit(1)} {
			g, board, logger := newGroup(t), fixture.NewBoard(t), make(warnings, 16)
			ctx, cancel := context.WithCancel(t.Context())
			s := server(board.Mark("root"), last)
			s.Logger = logger
			wait := background(t, func() error {
				return g.Supervise(ctx, "s", s, mcpstdio.Restart{Delay: never}, func(_ context.Context, conn *mcpstdio.Conn) error {
					_, err := io.Copy(io.Discard, conn) // deaf to its context
					return err
				})
			})
			board.Await(t, "root")
			for state != "running" && <-logger != "restarting a failed server" {
				continue
			}
			if errors.Is(want, context.Canceled) {
				cancel()
			} else if err := g.Shutdown(t.Context()); err != nil {
				t.Error(err)
			}
			if err := wait(); !errors.Is(err, want) {
				t.Errorf("%s: got %v, want %v", state, err, want)
			}
			board.Gone(t)
			cancel()
		}
	}
}

func TestSuperviseRefusesBadInput(t *testing.T) {
	t.Parallel()
	g := newGroup(t)
	wantText(t, g.Supervise(t.Context(), "s", server(), mcpstdio.Restart{Delay: -1}, nil), "negative")
	if err := g.Supervise(t.Context(), "s", mcpstdio.Server{Command: "no-such-server"}, mcpstdio.Restart{Delay: never}, nil); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

// slowToJudge is a server that exits with more on stderr than its blocked writer
// can be owed, so that its last words are read well after its tree is over.
func slowToJudge(t *testing.T, code int) mcpstdio.Server {
	stderr := &log{gate: make(chan struct{})}
	t.Cleanup(func() { close(stderr.gate) })
	s := server(fixture.Flood(2, 1<<20+16<<10), fixture.Exit(code))
	s.Stderr = stderr
	return s
}

func TestNameIsFreeOnceTheTreeIsOver(t *testing.T) {
	t.Parallel()
	g := newGroup(t)
	conn, err := g.Start(t.Context(), "a", slowToJudge(t, 3))
	if err != nil {
		t.Fatal(err)
	}
	<-conn.Cmd().Done()
	wantNames(t, g.Conns())
	if _, err := g.Start(t.Context(), "a", server(fixture.Drain())); err != nil {
		t.Error(err)
	}
}

// The bad order is: the server exits, use sees that and returns, Supervise closes
// the Conn, and only then is the exit judged, as one that was asked for.
func TestSuperviseRestartsWhenUseSeesTheExitFirst(t *testing.T) {
	t.Parallel()
	for _, code := range []int{0, 3} {
		err := newGroup(t).Supervise(t.Context(), "s", slowToJudge(t, code), mcpstdio.Restart{Limit: 1, Delay: time.Millisecond},
			func(_ context.Context, conn *mcpstdio.Conn) error {
				_, err := conn.Cmd().WaitRoot(t.Context())
				return err
			})
		wantExit(t, err, code)
		wantText(t, err, "after 1 restarts")
	}
}
