package mcpstdio_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/mcpfake"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/mcpstdio"
	"github.com/goproctree/go-proctree/proctree"
)

// onDemand is a server with records of its own.
func onDemand(t *testing.T, steps ...fixture.Step) mcpstdio.Server {
	s := server(steps...)
	s.OnDemand = &mcpstdio.OnDemand{Records: filepath.Join(t.TempDir(), "records")}
	return s
}

func open(t *testing.T, s mcpstdio.Server) (*mcpstdio.Conn, *mcpfake.Host) {
	t.Helper()
	conn, err := mcpstdio.Start(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(conn.Stop(wait.Ended), conn.Close()); err != nil {
			t.Error(err)
		}
	})
	return conn, mcpfake.NewHost(t, conn, conn)
}

// list is a whole session that lists the tools. It reports whether that took a start.
func list(t *testing.T, s mcpstdio.Server) (tools string, started bool) {
	t.Helper()
	conn, host := open(t, s)
	host.Initialize()
	answer := host.Ask("tools/list", "{}")
	mustClose(t, conn)
	if answer.Result == nil || conn.Err() != nil {
		t.Fatalf("got %s, and %v", answer.Text, conn.Err())
	}
	return string(answer.Result), conn.Cmd().Pid() != 0
}

func wantFailure(t *testing.T, answer mcpfake.Message, parts ...string) {
	t.Helper()
	wantText(t, errors.New(answer.Error.Message), parts...)
}

func TestOnDemandStartsAtTheFirstCall(t *testing.T) {
	t.Parallel()
	board, folder := fixture.NewBoard(t), mcpfake.Folder(t.TempDir())
	s := onDemand(t, board.Mark("start"), fixture.ServeMCP(folder))
	first, _ := list(t, s)

	conn, host := open(t, s)
	host.Initialize()
	if got := host.Ask("tools/list", "{}"); string(got.Result) != first || host.Ask("ping", "{}").Result == nil || len(board.Marks("start")) != 1 {
		t.Fatalf("got %s after %d starts, want %s after one", got.Text, len(board.Marks("start")), first)
	}
	if err := folder.SetTools("new"); err != nil {
		t.Fatal(err)
	}
	if first, second := host.Call("a").Pid(), host.Call("b").Pid(); first == 0 || first != second || first != conn.Cmd().Pid() {
		t.Errorf("the calls went to %d and %d, and the root is %d", first, second, conn.Cmd().Pid())
	}
	if !slices.Equal(host.Notified, []string{"notifications/tools/list_changed"}) {
		t.Errorf("the host heard %q", host.Notified)
	}
	mustClose(t, conn)
	board.Gone(t)
	if tools, _ := list(t, s); !strings.Contains(tools, "new") {
		t.Errorf("the next session got %s", tools)
	}
}

func TestWhatMakesAnotherRecord(t *testing.T) {
	t.Parallel()
	s := onDemand(t, fixture.ServeMCP(mcpfake.Folder(t.TempDir())), fixture.Exit(0))
	s.Dir = t.TempDir()
	s.Args = append(s.Args, "note:/../server.js", "note:/../data.db") // steps, which are paths too
	write := func(name string) {
		if err := os.WriteFile(filepath.Join(s.Dir, name), []byte("more"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	list(t, s)
	for _, c := range []struct {
		name   string
		change func()
		starts bool
	}{
		{"nothing", func() {}, false},
		{"the terminal", func() { s.Env = map[string]string{"TERM_SESSION_ID": "7", "SHLVL": "9"} }, false},
		{"a variable", func() { s.Env["TOOLSETS"] = "a" }, true},
		{"its value", func() { s.Env["TOOLSETS"] = "b" }, true},
		{"PATH", func() { s.Env["PATH"] = filepath.Join(s.Dir, "codex-arg0one") }, true},
		{"its folder for one session", func() { s.Env["PATH"] = filepath.Join(s.Dir, "codex-arg0two") }, false},
		{"the script", func() { write("server.js") }, true},
		{"an argument", func() { s.Args = append(s.Args, "note:more") }, true},
		{"a file of data", func() { write("data.db") }, false},
		{"the directory", func() { s.Dir = t.TempDir() }, true},
	} {
		c.change()
		if _, started := list(t, s); started != c.starts {
			t.Errorf("after a change of %s, started is %v", c.name, started)
		}
	}
}

func TestARecordHoldsNoValue(t *testing.T) {
	t.Parallel()
	const secret = "hunter2-0123456789"
	folder := mcpfake.Folder(t.TempDir())
	s := onDemand(t, fixture.ServeMCP(folder))
	s.Env = map[string]string{"TOKEN": secret}
	if err := folder.SetTools(secret); err != nil {
		t.Fatal(err)
	}
	list(t, s)
	if tools, started := list(t, s); started || !strings.Contains(tools, secret) {
		t.Errorf("got %s; started: %v", tools, started)
	}
	files, _ := filepath.Glob(filepath.Join(s.OnDemand.Records, "*"))
	if len(files) != 1 {
		t.Fatalf("the records are %q", files)
	}
	if data, err := os.ReadFile(files[0]); err != nil || bytes.Contains(data, []byte(secret)) {
		t.Errorf("the record has %q, %v", data, err)
	}
}

func TestWithoutRecordsEverySessionStarts(t *testing.T) {
	t.Parallel()
	s, stderr := onDemand(t, fixture.ServeMCP(mcpfake.Folder(t.TempDir()))), &log{}
	s.Stderr = stderr
	if err := os.WriteFile(s.OnDemand.Records, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if _, started := list(t, s); !started {
			t.Error("a session had no start")
		}
	}
	stderr.await(t, "cannot be recorded")
}

func TestOnDemandOutlivesACrash(t *testing.T) {
	t.Parallel()
	board, folder, ends := fixture.NewBoard(t), mcpfake.Folder(t.TempDir()), make(chan error, 2)
	s := onDemand(t, fixture.PrintErr("out of cheese"), fixture.ServeMCP(folder, child(board), fixture.Hang()))
	s.Settle, s.Grace = -1, soon
	s.OnDemand.OnEnd = func(_ *proctree.Cmd, err error) { ends <- err }
	conn, host := open(t, s)
	host.Initialize()
	working := host.Send("tools/call", `{"name":"work"}`)
	leftover := board.Await(t, "child")
	if err := conn.Cmd().SignalRoot(os.Kill); err != nil {
		t.Fatal(err)
	}
	wantFailure(t, host.Await(working), "may have run", "out of cheese")

	if answer := host.Call("next"); answer.Pid() == 0 {
		t.Fatalf("the next call got %s", answer.Text)
	}
	witness.Gone(t, leftover)
	mustClose(t, conn)
	if crash, last := <-ends, <-ends; crash == nil || last != nil || conn.Err() != nil {
		t.Errorf("the copies ended with %v and %v", crash, last)
	}
	var calls []string
	for _, m := range folder.Received() {
		if m.Method == "tools/call" {
			calls = append(calls, m.Params.Name)
		}
	}
	if !slices.Equal(calls, []string{"work", "next"}) {
		t.Errorf("the server was called for %q", calls)
	}
}

func TestOnDemandSaysWhyItCannotStart(t *testing.T) {
	t.Parallel()
	s := onDemand(t, fixture.PrintErr("the key swordfish-0123 has expired"), fixture.Exit(3))
	s.Env = map[string]string{"API_KEY": "swordfish-0123"}
	conn, host := open(t, s)
	wantFailure(t, host.Initialize(), "did not start", "exit status 3", "the key ${API_KEY} has expired")
	mustClose(t, conn)
	_, err := readAll(t, conn)
	wantExit(t, err, 3)

	s.Command = "no-such-server"
	conn, host = open(t, s)
	if wantFailure(t, host.Initialize(), "did not run", "no-such-server"); !errors.Is(conn.Err(), exec.ErrNotFound) {
		t.Errorf("Err is %v", conn.Err())
	}

	s.OnDemand.Idle = -1
	_, err = mcpstdio.Start(t.Context(), s)
	wantText(t, err, "Idle is negative")
}

func TestIdleWaitsForAGainedProcess(t *testing.T) {
	t.Parallel()
	for name, keep := range map[string][]string{"a member": nil, "a spared program": {filepath.Base(fixture.Path())}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			board := fixture.NewBoard(t)
			s := onDemand(t, fixture.ServeMCP(mcpfake.Folder(t.TempDir()),
				fixture.Spawn(fixture.NoStdio, board.Mark("browser"), board.After("close")), board.After("browser")))
			s.OnDemand.Idle, s.Keep = time.Millisecond, keep
			_, host := open(t, s)
			host.Initialize()
			server := witness.Watch(host.Call("work").Pid())

			// Meanwhile one that has gained nothing goes through the same wait three times.
			_, other := open(t, onDemandIdle(t))
			other.Initialize()
			for range 3 {
				witness.AwaitGone(t, witness.Watch(other.Call("a").Pid()))
			}
			witness.Alive(t, server)
			if err := board.Post("close"); err != nil {
				t.Fatal(err)
			}
			witness.AwaitGone(t, server)
		})
	}
}

// onDemandIdle has had a child since before its handshake, as under npx.
func onDemandIdle(t *testing.T) mcpstdio.Server {
	s := onDemand(t, fixture.Spawn(fixture.Plain, fixture.ServeMCP(mcpfake.Folder(t.TempDir()))), fixture.WaitChildren())
	s.OnDemand.Idle = time.Millisecond
	return s
}

func TestReloadLetsTheCopyFinish(t *testing.T) {
	t.Parallel()
	board, folder := fixture.NewBoard(t), mcpfake.Folder(t.TempDir())
	conn, host := open(t, onDemand(t, fixture.ServeMCP(folder, board.After("go")), board.Mark("saved")))
	host.Initialize()
	host.Ask("tools/list", "{}")
	old := witness.Watch(host.Call("a").Pid())
	working := host.Send("tools/call", `{"name":"work"}`)
	if err := errors.Join(conn.Reload(), folder.SetTools("new"), board.Post("go")); err != nil {
		t.Fatal(err)
	}
	if answer := host.Await(working); answer.Pid() != old.Pid {
		t.Errorf("the open call got %s", answer.Text)
	}
	if answer := host.Ask("tools/list", "{}"); !strings.Contains(answer.Text, "new") || len(board.Marks("saved")) != 1 {
		t.Errorf("got %s, with %d copies that ended by themselves", answer.Text, len(board.Marks("saved")))
	}
	witness.Gone(t, old)

	if err := start(t, server(fixture.Drain())).Reload(); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("on a plain server: %v", err)
	}
}

func TestCloseWriteServesWhatIsWaiting(t *testing.T) {
	t.Parallel()
	s := onDemand(t, fixture.ServeMCP(mcpfake.Folder(t.TempDir())))
	list(t, s)
	conn, host := open(t, s)
	host.Initialize()
	call := host.Send("tools/call", `{"name":"a"}`)
	_ = conn.CloseWrite()
	if answer := host.Await(call); answer.Pid() == 0 {
		t.Errorf("got %s", answer.Text)
	}
	if rest, err := readAll(t, conn); rest != "" || err != nil {
		t.Errorf("then came %q, %v", rest, err)
	}
	if _, err := io.WriteString(conn, ping); !errors.Is(err, os.ErrClosed) {
		t.Errorf("a later write gave %v", err)
	}
}

func TestOnDemandEndsACopyThatIsStuck(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*mcpstdio.Conn) error{
		"Close": (*mcpstdio.Conn).Close,
		"Stop":  func(conn *mcpstdio.Conn) error { return conn.Stop(wait.Ended) },
	} {
		board := fixture.NewBoard(t)
		s := onDemand(t, fixture.IgnoreStop(), child(board), board.Mark("root"), fixture.Hang())
		if s.Grace = never; name == "Close" {
			s.ExitWait, s.Grace = soon, soon
		}
		conn, host := open(t, s)
		host.Send("initialize", "{}")
		host.Send("tools/call", `{"name":"held back"}`)
		board.Await(t, "root")
		if err := background(t, func() error { return end(conn) })(); err != nil || !wait.Closed(conn.Done()) {
			t.Errorf("%s gave %v", name, err)
		}
		board.Gone(t)
	}
}

// Package ondemand tries many more sequences, on copies in memory.
func TestAnySequenceOnRealProcesses(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			board, folder, random := fixture.NewBoard(t), mcpfake.Folder(t.TempDir()), rand.New(rand.NewPCG(seed, 0))
			s := onDemand(t, board.Mark("start"), fixture.ServeMCP(folder, fixture.Sleep(soon)))
			s.OnDemand.Idle = soon
			conn, host := open(t, s)
			host.Initialize()
			output, owed := &log{}, map[string]bool{}
			read := background(t, func() error { _, err := io.Copy(output, conn); return err })
			for range 40 {
				switch n := random.IntN(20); {
				case n < 11:
					owed[fmt.Sprint(host.Send("tools/call", fmt.Sprintf(`{"name":%q}`, []string{"a", "work", "crash"}[n/5])))] = true
				case n < 13:
					owed[fmt.Sprint(host.Send("tools/list", "{}"))] = true
				case n < 15:
					id := host.Send("tools/call", `{"name":"work"}`)
					fmt.Fprintf(conn, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d}}`+"\n", id)
				case n < 16:
					_ = conn.Reload()
				default:
					time.Sleep(time.Duration(random.IntN(15)) * soon)
				}
			}
			_ = conn.CloseWrite()
			if err := read(); err != nil {
				wantExit(t, err, 3)
			}
			board.Gone(t)

			answers, runs := map[string]int{}, map[string]int{}
			for line := range strings.Lines(output.String()) {
				answers[string(mcpfake.Parse(line).ID)]++
			}
			for _, m := range folder.Received() {
				if m.Method == "tools/call" {
					runs[string(m.ID)]++
				}
			}
			for n := range 42 {
				if id := fmt.Sprint(n); answers[id] > 1 || owed[id] && answers[id] == 0 || runs[id] > 1 {
					t.Errorf("request %s ran %d times, and has %d answers", id, runs[id], answers[id])
				}
			}
		})
	}
}

func TestOnDemandEndsWhatAnExitedRootLeft(t *testing.T) {
	t.Parallel()
	for name, ctx := range map[string]context.Context{"asked": t.Context(), "killed": wait.Ended} {
		board := fixture.NewBoard(t)
		leftover := fixture.Spawn(fixture.Plain, board.Mark("child"), fixture.Hang())
		s := onDemand(t, leftover, board.After("child"), fixture.ServeMCP(mcpfake.Folder(t.TempDir())))
		s.Settle, s.Grace = never, soon
		conn, host := open(t, s)
		host.Initialize()
		_ = conn.CloseWrite()
		if _, err := conn.Cmd().WaitRoot(t.Context()); err != nil {
			t.Fatal(err)
		}
		if err := background(t, func() error { return conn.Stop(ctx) })(); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		board.Gone(t)
	}
}

func TestOnDemandClosesThoughNobodyReads(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	large := fixture.Do(fixture.Print(`{"jsonrpc":"2.0","method":"`), fixture.Flood(1, 1<<20), fixture.Print("\"}\n"))
	conn, host := open(t, onDemand(t, board.Mark("root"), fixture.Drain(), large, large, board.Mark("finished")))
	host.Send("initialize", "{}")
	board.Await(t, "root")
	if mustClose(t, conn); len(board.Marks("finished")) != 1 {
		t.Error("the server was cut short")
	}
}
