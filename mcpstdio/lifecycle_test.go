package mcpstdio_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v3/process"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/mcpstdio"
	"github.com/goproctree/go-proctree/proctree"
)

// child starts a process that holds the server's pipes and ignores its stdin.
func child(board fixture.Board, first ...fixture.Step) fixture.Step {
	return fixture.Do(fixture.Spawn(fixture.Plain, fixture.Do(first...), board.Mark("child"), fixture.Hang()), board.After("child"))
}

func TestBadServers(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]func(*mcpstdio.Server){
		"no Command":             func(s *mcpstdio.Server) { s.Command = "" },
		"MaxMessage":             func(s *mcpstdio.Server) { s.MaxMessage = -1 },
		"NUL":                    func(s *mcpstdio.Server) { s.Args = []string{"a\x00"} },
		"in Env is empty":        func(s *mcpstdio.Server) { s.Env = map[string]string{"": "secret"} },
		`"KEY" in Env holds '='`: func(s *mcpstdio.Server) { s.Env = map[string]string{"KEY=secret": ""} },
		`value of "KEY"`:         func(s *mcpstdio.Server) { s.Env = map[string]string{"KEY": "secret\x00"} },
		`"KEY" in Inherit`:       func(s *mcpstdio.Server) { s.Inherit = []string{"KEY=secret"} },
		"a * before its end":     func(s *mcpstdio.Server) { s.Inherit = []string{"*_PROXY"} },
	} {
		s := server()
		change(&s)
		_, err := mcpstdio.Start(t.Context(), s)
		if wantText(t, err, want); err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("an error shows a value: %v", err)
		}
	}
	if _, err := mcpstdio.Start(t.Context(), mcpstdio.Server{Command: "no-such-server"}); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("a missing command gives %v", err)
	}
	s := server()
	s.Dir = filepath.Join(t.TempDir(), "missing")
	_, err := mcpstdio.Start(t.Context(), s)
	wantText(t, as[*fs.PathError](t, err), "missing")
}

func TestFailureAtStartIsExplained(t *testing.T) {
	t.Parallel()
	const reason = "\x1b[31mAPI_KEY is not set\nbye\n"
	var stderr log
	s := server(fixture.Flood(2, 100_000), fixture.PrintErr(reason), fixture.Exit(3))
	s.Command, s.Env = filepath.Base(fixture.Path()), map[string]string{"PATH": filepath.Dir(fixture.Path())}
	s.Stderr = &stderr
	conn := start(t, s)

	<-conn.Cmd().Done()
	errs := []error{conn.Err()}
	_, readErr := readAll(t, conn)
	_, writeErr := io.WriteString(conn, ping)
	mustClose(t, conn)
	for _, err := range append(errs, readErr, writeErr, conn.Err()) {
		wantExit(t, err, 3)
		wantText(t, err, "exit status 3", fixture.Path(), "API_KEY is not set", "bye")
		if text := err.Error(); strings.ContainsAny(text, "\x1b\n") || len(text) > 2000 {
			t.Errorf("the error is not one short, plain line: %q", text)
		}
		if raw := as[*proctree.ExitError](t, err).Stderr; len(raw) != 4<<10 || !strings.HasSuffix(string(raw), reason) {
			t.Errorf("ExitError.Stderr is %q", raw)
		}
	}
	stderr.want(t, strings.Repeat("x", 100_000)+reason)
}

func TestFailureIsKeptWhenCloseComesFirst(t *testing.T) {
	t.Parallel()
	conn := start(t, server(fixture.Drain(), fixture.PrintErr("could not save"), fixture.Exit(4)))
	mustClose(t, conn)
	wantExit(t, conn.Err(), 4)
	wantText(t, conn.Err(), "could not save")
}

func TestExitFailsCallsAtOnceWhileAChildHoldsThePipes(t *testing.T) {
	t.Parallel()
	for _, code := range []int{0, 5} {
		board := fixture.NewBoard(t)
		var stderr log
		s := server(child(board), fixture.Print(pong+pong[:20]), fixture.PrintErr("panic"), fixture.Exit(code))
		s.Settle, s.Stderr = never, &stderr
		conn := start(t, s)
		write := background(t, func() error { return writeLarge(conn, make([]byte, 4<<20)) })

		got, err := readAll(t, conn)
		if got != pong {
			t.Errorf("read %q", got)
		}
		wantExit(t, err, code)
		wantText(t, err, "panic")
		wantExit(t, write(), code)
		witness.Alive(t, board.Await(t, "child"))
	}
}

func TestLeftoverKeepsStderrAfterACrash(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	var stderr log
	s := server(fixture.Spawn(fixture.Plain, board.After("crashed"), fixture.PrintErr("cleaned up")), fixture.PrintErr("panic;"), fixture.Exit(1))
	s.Settle, s.Stderr = never, &stderr
	conn := start(t, s)
	_, err := readAll(t, conn)
	wantExit(t, err, 1)
	if err := board.Post("crashed"); err != nil {
		t.Fatal(err)
	}
	mustClose(t, conn)
	stderr.want(t, "panic;cleaned up")
}

func TestServerClosesAPipeAndRunsOn(t *testing.T) {
	t.Parallel()
	for fd, name := range []string{"stdin", "stdout"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			board := fixture.NewBoard(t)
			conn := start(t, hurried(fixture.PrintErr("main thread died"), fixture.Close(fd), board.Mark("root"), fixture.Hang()))
			root := board.Await(t, "root")
			if fd == 0 {
				witness.Eventually(t, "a write to fail", func() bool { _, err := io.WriteString(conn, ping); return err != nil })
			}
			_, err := readAll(t, conn)
			wantText(t, err, "closed its "+name, "main thread died")
			witness.AwaitGone(t, root)
		})
	}
}

func TestCloseUnblocksAWrite(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	conn := start(t, hurried(child(board, fixture.IgnoreStop()), fixture.Hang()))
	write := background(t, func() error { return writeLarge(conn, make([]byte, 4<<20)) })
	board.Await(t, "child")
	mustClose(t, conn)
	board.Gone(t)
	if err := write(); !errors.Is(err, os.ErrClosed) {
		t.Errorf("the write gave %v", err)
	}
	if result := conn.Cmd().Result(); conn.Err() != nil || !result.Stopped || result.EndedBy != proctree.StepKill {
		t.Errorf("Err is %v and the Result %+v", conn.Err(), result)
	}
	mustClose(t, conn)
}

func TestCleanExitGetsNoSignal(t *testing.T) {
	t.Parallel()
	for name, step := range map[string]fixture.Step{
		"slow":         fixture.Sleep(200 * time.Millisecond),
		"messages":     fixture.Do(big(1<<19), big(1<<19), big(1<<19)),
		"endless line": fixture.Flood(1, 8<<20),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			board := fixture.NewBoard(t)
			s := server(fixture.Drain(), step, board.Mark("finished"))
			s.MaxMessage = 1 << 20
			conn := start(t, s)
			mustClose(t, conn)
			result := conn.Cmd().Result()
			if len(board.Marks("finished")) != 1 || !result.Exit.Success() || result.Stopped || result.EndedBy != proctree.StepExit {
				t.Errorf("the server did not finish in peace: %+v", result)
			}
		})
	}
}

func TestCloseWriteKeepsWhatAChildWritesLast(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	s := server(fixture.Drain(), fixture.Spawn(fixture.Plain, board.After("root gone"), fixture.Print(pong)), fixture.Print(ping))
	s.Settle = never
	conn := start(t, s)
	_ = conn.CloseWrite()
	if _, err := conn.Cmd().WaitRoot(t.Context()); errors.Join(err, board.Post("root gone")) != nil {
		t.Fatal(err)
	}
	if got, err := readAll(t, conn); got != ping+pong || err != nil {
		t.Errorf("read %q, then %v", got, err)
	}
	if _, err := io.WriteString(conn, ping); !errors.Is(err, os.ErrClosed) {
		t.Errorf("a later write gave %v", err)
	}
}

func TestLeftovers(t *testing.T) {
	t.Parallel()
	for _, keep := range []bool{false, true} {
		board := fixture.NewBoard(t)
		s := server(child(board), fixture.Drain())
		s.Settle, s.KeepLeftovers = soon, keep
		conn := start(t, s)
		leftover := board.Await(t, "child")
		mustClose(t, conn)
		if leftover.Alive() != keep || len(conn.Cmd().Result().Leftovers) != 1 || conn.Err() != nil {
			t.Errorf("KeepLeftovers %v: alive %v, Err %v, Result %+v", keep, leftover.Alive(), conn.Err(), conn.Cmd().Result())
		}
	}
}

func TestClosedWhileStarting(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	s := hurried(child(board), fixture.Hang())
	s.ExitWait = -1
	for i := range 12 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i*i)*100*time.Microsecond)
		conn, err := mcpstdio.Start(ctx, s)
		cancel()
		if err == nil {
			mustClose(t, conn)
		} else if !errors.Is(err, context.DeadlineExceeded) {
			t.Error(err)
		}
		board.Gone(t)
	}
}

func TestServerOutlivesStartsContext(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	conn, err := mcpstdio.Start(ctx, server(fixture.Cat()))
	cancel()
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(echo(conn), conn.Close(), conn.Err()); err != nil || conn.Cmd().Result().Stopped {
		t.Errorf("got %v and %+v", err, conn.Cmd().Result())
	}
}

// Not parallel, since it counts the whole process's goroutines and descriptors.
func TestManyOpensAndCloses(t *testing.T) {
	s, rounds := server(fixture.Drain()), 25
	if cat, err := exec.LookPath("cat"); err == nil && runtime.GOOS != "windows" && !testing.Short() {
		s.Command, s.Args, rounds = cat, nil, 1000
	}
	round := func() {
		conn, err := mcpstdio.Start(t.Context(), s)
		if err != nil {
			t.Fatal(err)
		}
		read := background(t, func() error { _, err := conn.Read(make([]byte, 1)); return err })
		runtime.Gosched()
		mustClose(t, conn)
		if err := read(); err != io.EOF || conn.Err() != nil { //nolint:errorlint // readers compare with ==
			t.Fatalf("Read gave %v and Err %v", err, conn.Err())
		}
	}
	descriptors := func() int32 {
		n, _ := (&process.Process{Pid: int32(os.Getpid())}).NumFDs() // 0 where the system does not say
		return n
	}
	round() // starts what is shared
	goroutines, open := runtime.NumGoroutine(), descriptors()
	for range rounds {
		round()
	}
	witness.Eventually(t, "goroutines and descriptors to return to their level", func() bool {
		return runtime.NumGoroutine() <= goroutines && descriptors() <= open
	})
}
