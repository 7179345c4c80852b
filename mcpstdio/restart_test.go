package mcpstdio_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/proctree"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/mcpfake"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/mcpstdio"
)

// together calls f from four goroutines at once.
func together(t *testing.T, f func(i int) error) {
	t.Helper()
	var all sync.WaitGroup
	errs := make([]error, 4)
	for i := range errs {
		all.Go(func() { errs[i] = f(i) })
	}
	if err := background(t, func() error { all.Wait(); return errors.Join(errs...) })(); err != nil {
		t.Fatal(err)
	}
}

func hold(ctx context.Context, _ string, _ *mcpstdio.Conn) error {
	<-ctx.Done()
	return nil
}

// eachWayToStart gives test a group with the server "s", which is never restarted unasked.
func eachWayToStart(t *testing.T, s mcpstdio.Server, test func(*mcpstdio.Group)) {
	servers := map[string]mcpstdio.Server{"s": s}
	for _, applied := range []bool{false, true} {
		g := newGroup(t)
		var err error
		if applied {
			err = g.Apply(t.Context(), servers, mcpstdio.Restart{Limit: -1}, hold)
		} else {
			_, err = g.StartAll(t.Context(), servers)
		}
		if err != nil {
			t.Fatal(err)
		}
		test(g)
		if err := g.Shutdown(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
}

func TestEnsureStartsOnce(t *testing.T) {
	t.Parallel()
	eachWayToStart(t, server(fixture.Cat()), func(g *mcpstdio.Group) {
		for round := range 12 {
			conns := make([]*mcpstdio.Conn, 4)
			together(t, func(i int) (err error) {
				conns[i], err = g.Ensure(t.Context(), "s")
				return err
			})
			if restarts := g.Status()["s"].Restarts; len(slices.Compact(conns)) != 1 || restarts != round {
				t.Fatalf("in round %d the callers got %v, after %d restarts", round, conns, restarts)
			}
			err := echo(conns[0])
			if round%2 == 0 {
				err = errors.Join(err, conns[0].Cmd().Kill())
			} else {
				err = errors.Join(err, g.Stop(t.Context(), "s"))
			}
			if err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestEnsureFails(t *testing.T) {
	t.Parallel()
	g := newGroup(t)
	_, _ = g.Start(t.Context(), "missing", mcpstdio.Server{Command: "no-such-server"})
	for name, want := range map[string]string{"missing": "no-such-server", "unknown": "no server named"} {
		_, err := g.Ensure(t.Context(), name)
		wantText(t, err, want)
	}

	if err := g.Apply(t.Context(), map[string]mcpstdio.Server{"s": server(fixture.Exit(3))}, mcpstdio.Restart{Delay: never}, hold); err != nil {
		t.Fatal(err)
	}
	witness.Eventually(t, "the back-off", func() bool { return g.Status()["s"].State == mcpstdio.Restarting })
	waiting := background(t, func() error { _, err := g.Ensure(t.Context(), "s"); return err })
	if err := g.Shutdown(t.Context()); err != nil {
		t.Fatal(err)
	}
	if err := waiting(); !errors.Is(err, mcpstdio.ErrGroupClosed) {
		t.Errorf("got %v", err)
	}
}

// A second copy would fail to take the lock, and its Conn to echo.
func TestRestartFromManyGoroutines(t *testing.T) {
	t.Parallel()
	eachWayToStart(t, server(fixture.Lock(filepath.Join(t.TempDir(), "lock")), fixture.Cat()), func(g *mcpstdio.Group) {
		for round := range 12 {
			together(t, func(int) error { return g.Restart(t.Context(), "s") })
			conn, err := g.Ensure(t.Context(), "s")
			if err == nil {
				err = echo(conn)
			}
			if err == nil && round%2 == 0 {
				err = conn.Cmd().Kill()
			}
			if err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestEnsureGivesUpAloneAndKillsNothing(t *testing.T) {
	t.Parallel()
	g, board := newGroup(t), fixture.NewBoard(t)
	if _, err := g.Start(t.Context(), "s", server(fixture.Cat(), board.Mark("saving"), board.After("go"), board.Mark("saved"))); err != nil {
		t.Fatal(err)
	}
	stopped := background(t, func() error { return g.Stop(t.Context(), "s") })
	board.Await(t, "saving")
	patient := background(t, func() error {
		conn, err := g.Ensure(t.Context(), "s")
		if err != nil {
			return err
		}
		return echo(conn)
	})
	ctx, cancel := context.WithTimeout(t.Context(), soon)
	defer cancel()
	if _, err := g.Ensure(ctx, "s"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the hasty caller got %v", err)
	}
	if err := errors.Join(board.Post("go"), stopped(), patient()); err != nil || len(board.Marks("saved")) != 1 {
		t.Errorf("got %v, and %d copies saved", err, len(board.Marks("saved")))
	}
}

func TestEnsureFollowsApply(t *testing.T) {
	t.Parallel()
	g, board := newGroup(t), fixture.NewBoard(t)
	apply := func(servers map[string]mcpstdio.Server) error {
		return g.Apply(t.Context(), servers, mcpstdio.Restart{}, hold)
	}
	slow := server(fixture.Drain(), board.Mark("saving"), board.After("go"))
	if err := apply(map[string]mcpstdio.Server{"changed": slow, "removed": slow}); err != nil {
		t.Fatal(err)
	}
	applied := background(t, func() error { return apply(map[string]mcpstdio.Server{"changed": server(fixture.Cat())}) })
	witness.Eventually(t, "both to be asked", func() bool { return len(board.Marks("saving")) == 2 })
	restarted := background(t, func() error { return g.Restart(t.Context(), "removed") })
	removed := background(t, func() error { _, err := g.Ensure(t.Context(), "removed"); return err })
	changed := background(t, func() error {
		conn, err := g.Ensure(t.Context(), "changed")
		if err != nil {
			return err
		}
		return echo(conn)
	})
	if err := errors.Join(board.Post("go"), applied(), changed()); err != nil {
		t.Error(err)
	}
	if wantText(t, removed(), "no server named"); restarted() == nil {
		t.Error("a server that was removed has been restarted")
	}
	wantNames(t, g.Conns(), "changed")
}

func TestApplySeesChangesOnDemand(t *testing.T) {
	t.Parallel()
	g, s := newGroup(t), onDemand(t, fixture.Drain())
	var last *mcpstdio.Conn
	for i, change := range []func(){func() {}, func() { s.OnDemand.OnEnd = func(*proctree.Cmd, error) {} }, func() { s.OnDemand.Idle = never }} {
		change()
		if err := g.Apply(t.Context(), map[string]mcpstdio.Server{"s": s}, mcpstdio.Restart{}, hold); err != nil {
			t.Fatal(err)
		}
		if now := g.Conns()["s"]; (now == last) != (i == 1) {
			t.Errorf("after change %d, the Conn went from %p to %p", i, last, now)
		}
		last = g.Conns()["s"]
	}
}

func TestWatchHearsOfEachChange(t *testing.T) {
	t.Parallel()
	g := newGroup(t)
	if _, err := g.Start(t.Context(), "early", server(fixture.Drain())); err != nil {
		t.Fatal(err)
	}
	changes := g.Watch(t.Context())
	hear := func(want ...string) {
		t.Helper()
		for _, want := range want {
			select {
			case c := <-changes:
				if got := fmt.Sprint(c.Name, " ", c.State, " ", c.Err != nil); got != want {
					t.Fatalf("heard %q, want %q", got, want)
				}
			case <-time.After(witness.Patience):
				t.Fatalf("did not hear %q", want)
			}
		}
	}
	hear("early running false")

	servers := map[string]mcpstdio.Server{"s": server(fixture.Drain())}
	if err := g.Apply(t.Context(), servers, mcpstdio.Restart{Limit: 1, Delay: time.Millisecond, ResetAfter: never}, hold); err != nil {
		t.Fatal(err)
	}
	hear("early stopped false", "early removed false", "s starting false", "s running false")
	for _, next := range []string{"s running true", "s failed true"} {
		if err := g.Conns()["s"].Cmd().Kill(); err != nil {
			t.Fatal(err)
		}
		hear("s restarting true", next)
	}

	crashing, err := g.Start(t.Context(), "plain", server(fixture.Drain(), fixture.Exit(3)))
	if err != nil {
		t.Fatal(err)
	}
	hear("plain starting false", "plain running false")
	if err := crashing.Cmd().Kill(); err != nil {
		t.Fatal(err)
	}
	hear("plain failed true")

	// These happen while nobody reads.
	conn, err := g.Start(t.Context(), "lazy", onDemand(t, fixture.ServeMCP(mcpfake.Folder(t.TempDir()))))
	if err != nil {
		t.Fatal(err)
	}
	host := mcpfake.Connect(t, conn, conn)
	host.Call("crash")
	host.Call("a")
	if err := g.Shutdown(t.Context()); err != nil {
		t.Fatal(err)
	}
	hear("lazy starting false", "lazy asleep false", "lazy starting false", "lazy running false",
		"lazy asleep true", "lazy starting true", "lazy running true", "lazy stopped true")
	if c, open := <-changes; open {
		t.Errorf("after the end came %+v", c)
	}
	if _, err := io.WriteString(conn, ping); !errors.Is(err, mcpstdio.ErrGroupClosed) {
		t.Errorf("a later write gave %v", err)
	}
}
