package mcpstdio_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/mcpstdio"
)

var quickly = mcpstdio.Restart{Limit: 1, Delay: time.Millisecond}

func awaitStatus(t *testing.T, g *mcpstdio.Group, name string, state mcpstdio.State, restarts int) mcpstdio.Status {
	t.Helper()
	var s mcpstdio.Status
	witness.Eventually(t, name+" to be "+string(state), func() bool {
		s = g.Status()[name]
		return s.State == state && s.Restarts == restarts
	})
	return s
}

func idle(ctx context.Context, _ string, _ *mcpstdio.Conn) error {
	<-ctx.Done()
	return nil
}

func TestRetryRestartsWithItsReason(t *testing.T) {
	t.Parallel()
	g, noPong := newGroup(t), errors.New("no pong")
	err := g.Supervise(t.Context(), "s", server(fixture.Drain()), quickly,
		func(context.Context, *mcpstdio.Conn) error { return mcpstdio.Retry(noPong) })
	if s := awaitStatus(t, g, "s", mcpstdio.Failed, 1); !errors.Is(err, noPong) || !errors.Is(s.Err, noPong) {
		t.Errorf("got %v, and the status %+v", err, s)
	}
}

func TestSuperviseTellsAHangUpFromADeliberateClose(t *testing.T) {
	t.Parallel()
	g, s := newGroup(t), server(fixture.Drain())
	err := g.Supervise(t.Context(), "s", s, quickly, func(ctx context.Context, conn *mcpstdio.Conn) error {
		go conn.Close()
		return idle(ctx, "", conn)
	})
	wantText(t, err, "the client closed the connection")
	if err := g.Supervise(t.Context(), "s", s, quickly, func(_ context.Context, conn *mcpstdio.Conn) error { return conn.Close() }); err != nil {
		t.Error(err)
	}
}

func TestUseSeesWhyItsServerWasClosed(t *testing.T) {
	t.Parallel()
	for want, end := range map[error]func(*mcpstdio.Group) error{
		mcpstdio.ErrGroupClosed: func(g *mcpstdio.Group) error { return g.Shutdown(t.Context()) },
		mcpstdio.ErrStopped:     func(g *mcpstdio.Group) error { return g.Stop(t.Context(), "s") },
	} {
		g := newGroup(t)
		err := g.Supervise(t.Context(), "s", server(fixture.Drain()), quickly, func(ctx context.Context, conn *mcpstdio.Conn) error {
			err := end(g)
			<-ctx.Done()
			_, writeErr := conn.Write([]byte(ping))
			if !errors.Is(context.Cause(ctx), want) || !errors.Is(writeErr, want) || !errors.Is(writeErr, os.ErrClosed) {
				t.Errorf("the cause is %v and a write gives %v, want %v", context.Cause(ctx), writeErr, want)
			}
			return err
		})
		if awaitStatus(t, g, "s", mcpstdio.Stopped, 0); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestApplyTouchesOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	g, cat := newGroup(t), server(fixture.Cat())
	changed := cat
	changed.Env = map[string]string{"V": "1"}
	if err := g.Apply(t.Context(), map[string]mcpstdio.Server{"same": cat, "changed": changed, "removed": cat}, quickly, idle); err != nil {
		t.Fatal(err)
	}
	before := g.Conns()

	changed.Env["V"] = "2"
	cat.Stderr, cat.Env = new(log), map[string]string{}
	err := g.Apply(t.Context(), map[string]mcpstdio.Server{"same": cat, "changed": changed, "new": cat, "bad": {Command: "no-such-server"}}, quickly, idle)
	if s := awaitStatus(t, g, "bad", mcpstdio.Failed, 0); !errors.Is(err, exec.ErrNotFound) || !errors.Is(s.Err, exec.ErrNotFound) {
		t.Errorf("got %v, and the status %+v", err, s)
	}
	after := g.Conns()
	wantNames(t, after, "changed", "new", "same")
	if after["same"] != before["same"] || before["changed"].Cmd().Result() == nil || before["removed"].Cmd().Result() == nil || len(g.Status()) != 4 {
		t.Errorf("from %v to %v, with the status %+v", before, after, g.Status())
	}
}

func TestAppliedServerIsRestartedStoppedAndRevived(t *testing.T) {
	t.Parallel()
	g := newGroup(t)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(g.Apply(t.Context(), map[string]mcpstdio.Server{"s": server(fixture.PrintErr("hello"), fixture.Cat())}, quickly, idle))
	must(g.Restart(t.Context(), "s"))
	if s := awaitStatus(t, g, "s", mcpstdio.Running, 1); s.Err != nil {
		t.Errorf("a restart on request left the error %v", s.Err)
	}
	mustClose(t, g.Conns()["s"]) // as an SDK does
	wantText(t, awaitStatus(t, g, "s", mcpstdio.Running, 2).Err, "the client closed")
	must(errors.Join(echo(g.Conns()["s"]), g.Conns()["s"].Cmd().Kill()))
	if s := awaitStatus(t, g, "s", mcpstdio.Failed, 2); s.Stderr != "hello" {
		t.Errorf("the status is %+v", s)
	}
	must(g.Restart(t.Context(), "s"))
	must(g.Stop(t.Context(), "s"))
	awaitStatus(t, g, "s", mcpstdio.Stopped, 3)
	wantText(t, g.Stop(t.Context(), "other"), `no server named "other"`)
}

func TestRestartWithoutSupervision(t *testing.T) {
	t.Parallel()
	g := newGroup(t)
	first, err := g.Start(t.Context(), "s", server(fixture.Cat()))
	if err = errors.Join(err, g.Restart(t.Context(), "s")); err != nil {
		t.Fatal(err)
	}
	if err := echo(g.Conns()["s"]); err != nil || first.Cmd().Result() == nil {
		t.Errorf("the echo gave %v, and the first run %+v", err, first.Cmd().Result())
	}
}

func TestSharedStderrIsLabeled(t *testing.T) {
	t.Parallel()
	var shared, own log
	g := newGroup(t)
	a := server(fixture.PrintErr("one "), fixture.Sleep(soon), fixture.PrintErr("line\nlast"), fixture.Print("banner\n"), fixture.Drain())
	alone := server(fixture.PrintErr("mine"), fixture.Drain())
	a.Stderr, alone.Stderr = &shared, &own
	_, err := g.StartAll(t.Context(), map[string]mcpstdio.Server{"a": a, "b": a, "alone": alone})
	if err = errors.Join(err, g.Shutdown(t.Context())); err != nil {
		t.Fatal(err)
	}
	const want = "[a] banner\n[a] last\n[a] one line\n[b] banner\n[b] last\n[b] one line\n"
	witness.Eventually(t, "six lines", func() bool { return strings.Count(shared.String(), "\n") >= 6 })
	if got := strings.Join(slices.Sorted(strings.Lines(shared.String())), ""); got != want {
		t.Errorf("the shared writer got %q", got)
	}
	own.want(t, "mine")
}
