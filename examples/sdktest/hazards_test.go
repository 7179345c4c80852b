package sdktest

import (
	"bytes"
	"context"
	"errors"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/mcpstdio"
	"github.com/goproctree/go-proctree/proctree"
)

// A trial is one SDK talking to one server.
type trial struct {
	*testing.T
	sdk     sdk
	ctx     context.Context
	board   fixture.Board
	conn    *mcpstdio.Conn
	session session
}

func eachSDK(t *testing.T, test func(*trial)) {
	for _, sdk := range sdks {
		t.Run(sdk.name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), witness.Patience)
			defer cancel()
			test(&trial{T: t, sdk: sdk, ctx: ctx, board: fixture.NewBoard(t)})
			if ctx.Err() != nil {
				t.Error("something hung until the deadline")
			}
		})
	}
}

// start cancels Start's context at once, which every server must survive.
func (t *trial) start(s mcpstdio.Server) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.ctx)
	defer cancel()
	conn, err := mcpstdio.Start(ctx, s)
	if err != nil {
		t.Fatal(err)
	}
	t.conn = conn
	context.AfterFunc(t.ctx, func() { _ = conn.Cmd().Kill() }) // ends any hang
	t.Cleanup(func() { _ = conn.Close() })
}

func (t *trial) connect(s mcpstdio.Server) {
	t.Helper()
	t.start(s)
	var err error
	if t.session, err = t.sdk.overConn(t.ctx, t.conn); err != nil {
		t.Fatal(err)
	}
}

func (t *trial) wantAnswer(tool, text, want string) {
	t.Helper()
	if got, err := t.session.call(t.ctx, tool, text); got != want || err != nil {
		t.Errorf("%s gave %.80q and %v, want %.80q", tool, got, err, want)
	}
}

func (t *trial) wantCleanClose() {
	t.Helper()
	if err := errors.Join(t.session.close(), t.conn.Err()); err != nil {
		t.Error(err)
	}
	if result := t.conn.Cmd().Result(); result == nil || !result.Exit.Success() || result.EndedBy != proctree.StepExit {
		t.Errorf("the server did not end in peace: %+v", result)
	}
}

// wantReason checks that a call failed, and that the reason is an E with those
// parts: always in Conn.Err, and in the call's error if the SDK lets it through.
func wantReason[E error](t *trial, callErr error, parts ...string) {
	t.Helper()
	if callErr == nil {
		t.Fatal("the call succeeded")
	}
	errs := []error{t.conn.Err()}
	if t.sdk.passesReason {
		errs = append(errs, callErr)
	}
	for _, err := range errs {
		if want, ok := errors.AsType[E](err); !ok {
			t.Fatalf("got %v, want a %T", err, want)
		}
		for _, part := range parts {
			if !strings.Contains(err.Error(), part) {
				t.Errorf("no %q in %v", part, err)
			}
		}
	}
}

func TestEnvironment(t *testing.T) {
	t.Setenv("API_KEY", "secret")
	t.Setenv("LISTED_FUNCTION", "() { :; }")
	t.Setenv("LISTED_VALUE", "inherited")
	t.Setenv("LISTED_OVERRIDDEN", "inherited")
	eachSDK(t, func(t *trial) {
		s := server()
		s.Inherit, s.Env = []string{"LISTED_*"}, map[string]string{"LISTED_OVERRIDDEN": "set"}
		t.connect(s)
		want := map[string]string{"API_KEY": "", "LISTED_FUNCTION": "", "LISTED_VALUE": "inherited", "LISTED_OVERRIDDEN": "set"}
		if runtime.GOOS == "windows" {
			for _, name := range []string{"PROGRAMDATA", "COMSPEC", "WINDIR", "PROGRAMFILES", "PROGRAMFILES(X86)", "PROGRAMW6432"} {
				want[name] = os.Getenv(name)
			}
		}
		for name, value := range want {
			t.wantAnswer("getenv", name, value)
		}
	})
}

const noise = "Server v1.0 ready\n\n[INFO] listening\n" +
	`{"level":"info","request":{"jsonrpc":"2.0","method":"ping"}}` + "\n" +
	`{"jsonrpc":"2.0","id":1,"result":{"cut":` + "\n"

func TestStrayOutput(t *testing.T) {
	t.Parallel()
	eachSDK(t, func(t *trial) {
		var stderr bytes.Buffer
		s := server()
		s.Stderr = &stderr
		t.connect(s)
		t.wantAnswer("run", script(fixture.Print(noise)), "ran")
		t.wantAnswer("echo", "still there", "still there")
		if t.wantCleanClose(); stderr.String() != noise {
			t.Errorf("Stderr got %q", &stderr)
		}
	})
}

func TestStrict(t *testing.T) {
	t.Parallel()
	eachSDK(t, func(t *trial) {
		s := server()
		s.Strict = true
		t.connect(s)
		_, err := t.session.call(t.ctx, "run", script(fixture.Print(noise)))
		wantReason[*mcpstdio.StrayError](t, err, "Server v1.0 ready")
	})
}

func TestFraming(t *testing.T) {
	t.Parallel()
	eachSDK(t, func(t *trial) {
		s := server()
		s.Strict = true
		t.connect(s)
		t.wantAnswer("garble", "one", "one")
		t.wantAnswer("garble", "two", "two")
		t.wantCleanClose()
	})
}

func TestLargeMessage(t *testing.T) {
	t.Parallel()
	size := 20_000_000
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		size = 1_000_000 // the detector makes the SDKs' parsers too slow for more
	}
	eachSDK(t, func(t *trial) {
		t.connect(server())
		t.wantAnswer("repeat", strconv.Itoa(size), strings.Repeat("x", size))
	})
}

func TestOverTheCap(t *testing.T) {
	t.Parallel()
	for tool, text := range map[string]string{"repeat": "100000", "run": script(fixture.Flood(1, 1<<30))} {
		eachSDK(t, func(t *trial) {
			s := server()
			s.MaxMessage, s.ExitWait = 100_000, -1
			t.connect(s)
			t.wantAnswer("repeat", "99000", strings.Repeat("x", 99_000))
			_, err := t.session.call(t.ctx, tool, text)
			wantReason[*mcpstdio.TooLargeError](t, err, "100000")
		})
	}
}

// A blocked writer returns when its channel closes.
type blocked <-chan struct{}

func (b blocked) Write(p []byte) (int, error) {
	<-b
	return len(p), nil
}

func TestBlockedStderr(t *testing.T) {
	t.Parallel()
	eachSDK(t, func(t *trial) {
		s := server()
		s.Stderr = blocked(t.ctx.Done())
		t.connect(s)
		t.wantAnswer("run", script(fixture.Flood(2, 8<<20)), "ran")
		t.wantCleanClose()
	})
}

func TestFailureAtStart(t *testing.T) {
	t.Parallel()
	eachSDK(t, func(t *trial) {
		s := server()
		s.Args = fixture.Args(fixture.PrintErr("API_KEY is not set"), fixture.Exit(3))
		t.start(s)
		_, err := t.sdk.overConn(t.ctx, t.conn)
		wantReason[*proctree.ExitError](t, err, "exit status 3", fixture.Path(), "API_KEY is not set")
	})
}

func TestCrashWhileAGrandchildHoldsStdout(t *testing.T) {
	t.Parallel()
	eachSDK(t, func(t *trial) {
		s := server()
		s.Settle = time.Hour
		t.connect(s)
		_, err := t.session.call(t.ctx, "crash", script(
			fixture.Spawn(fixture.Plain, t.board.Mark("holder"), fixture.Hang()), t.board.After("holder"), fixture.PrintErr("panic")))
		wantReason[*proctree.ExitError](t, err, "exit status 5", "panic")
		witness.Alive(t, t.board.Await(t, "holder"))
	})
}

func TestServerStopsReading(t *testing.T) {
	t.Parallel()
	eachSDK(t, func(t *trial) {
		s := server()
		s.ExitWait = -1
		t.connect(s)
		t.wantAnswer("go deaf", script(t.board.Mark("writing"), fixture.Hang()), "deaf")
		failed := make(chan error)
		go func() {
			_, err := t.session.call(t.ctx, "echo", strings.Repeat("x", 4<<20))
			failed <- err
		}()
		t.board.Await(t, "writing")
		if err := t.conn.Close(); err != nil {
			t.Error(err)
		}
		t.board.Gone(t)
		if <-failed == nil {
			t.Error("the call succeeded")
		}
	})
}

func TestServerFinishesAfterStdinEnds(t *testing.T) {
	t.Parallel()
	eachSDK(t, func(t *trial) {
		t.connect(server(fixture.Sleep(200*time.Millisecond), fixture.Flood(1, 4<<20), t.board.Mark("saved")))
		if t.wantCleanClose(); len(t.board.Marks("saved")) != 1 {
			t.Error("the server was cut short")
		}
	})
}

func TestClosedDuringTheHandshake(t *testing.T) {
	t.Parallel()
	eachSDK(t, func(t *trial) {
		s := server()
		s.Args, s.ExitWait = fixture.Args(fixture.Spawn(fixture.Plain, t.board.Mark("installer"), fixture.Hang()), fixture.Hang()), -1
		t.start(s)
		failed := make(chan error)
		go func() {
			_, err := t.sdk.overConn(t.ctx, t.conn)
			failed <- err
		}()
		t.board.Await(t, "installer")
		if err := t.conn.Close(); err != nil {
			t.Error(err)
		}
		t.board.Gone(t)
		if <-failed == nil {
			t.Error("the handshake succeeded")
		}
	})
}

// Not parallel, since it counts the whole process's goroutines. Package
// mcpstdio's own test makes 1,000 rounds.
func TestRepeatedSessionsLeaveNothing(t *testing.T) {
	eachSDK(t, func(t *trial) {
		t.connect(server())
		t.wantCleanClose()
		goroutines := runtime.NumGoroutine()
		for range 8 {
			t.connect(server())
			t.wantCleanClose()
		}
		witness.Eventually(t, "goroutines to end", func() bool { return runtime.NumGoroutine() <= goroutines })
	})
}
