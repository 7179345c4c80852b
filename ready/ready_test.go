package ready_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/ready"
)

const serveVariable = "READY_TEST_SERVE"

// TestMain makes the test binary a web server that is unwell at first.
func TestMain(m *testing.M) {
	fixture.Main()
	if addr := os.Getenv(serveVariable); addr != "" {
		time.AfterFunc(fixture.Lifetime, func() { os.Exit(1) })
		network := "tcp"
		if path, ok := strings.CutPrefix(addr, "unix:"); ok {
			network, addr = "unix", path
		}
		listener, err := net.Listen(network, addr)
		if err != nil {
			panic(err)
		}
		var requests atomic.Int32
		panic(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if requests.Add(1) < 3 {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		})))
	}
	os.Exit(m.Run())
}

func command(t *testing.T, steps ...fixture.Step) *proctree.Cmd {
	t.Parallel()
	return another(t, steps...)
}

// another is command for a test that is already parallel.
func another(t *testing.T, steps ...fixture.Step) *proctree.Cmd {
	cmd := proctree.Command(fixture.Path(), fixture.Args(steps...)...)
	t.Cleanup(func() { _ = cmd.Kill() })
	return cmd
}

// serving returns a tree whose root's child serves at addr.
func serving(t *testing.T, addr string) *proctree.Cmd {
	cmd := another(t, fixture.SpawnProgram(fixture.Path()), fixture.Hang())
	cmd.Env = append(os.Environ(), serveVariable+"="+addr)
	return cmd
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), witness.Patience)
	t.Cleanup(cancel)
	return ctx
}

func start(t *testing.T, cmd *proctree.Cmd, conditions ...string) error {
	return ready.Start(patient(t), cmd, conditions...)
}

// stale starts a server outside every tree.
func stale(t *testing.T) (server *httptest.Server, port string) {
	server = httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(server.Close)
	return server, strconv.Itoa(server.Listener.Addr().(*net.TCPAddr).Port)
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

func TestAChildListensAndAnswers(t *testing.T) {
	cmd := command(t, fixture.SpawnProgram(fixture.Path()), fixture.Hang())
	server, port := stale(t)
	server.Close()
	cmd.Env = append(os.Environ(), serveVariable+"=127.0.0.1:"+port)
	if err := start(t, cmd, "tcp:"+port, server.URL); err != nil {
		t.Fatal(err)
	}
	response, err := http.Get(server.URL)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("once ready: %v, %v", response, err)
	}
	response.Body.Close()
}

func TestAStaleServerIsNamed(t *testing.T) {
	t.Parallel()
	server, port := stale(t)
	for kind, condition := range map[string]string{"port": "tcp:" + port, "URL": server.URL} {
		for fate, last := range map[string]fixture.Step{"lives": fixture.Hang(), "dies": fixture.Exit(1)} {
			t.Run(kind+" and the tree "+fate, func(t *testing.T) {
				cmd := command(t, last)
				wantError(t, start(t, cmd, condition), fmt.Sprintf("process %d (", os.Getpid()), "any:"+condition)
				if cmd.Result() == nil {
					t.Error("the tree was left running")
				}
			})
		}
		t.Run("any "+kind, func(t *testing.T) {
			if err := start(t, command(t, fixture.Hang()), "any:"+condition); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestLines(t *testing.T) {
	cmd := command(t, fixture.Flood(1, 1<<20), fixture.Print("\nLocal: \x1b[1m51"), fixture.PrintErr("warm\r\n"),
		fixture.Print("73\x1b[0m\n"), fixture.Hang())
	var stdout bytes.Buffer
	cmd.Stdout = &stdout
	if err := start(t, cmd, "log:^Local: 5173$", "log:^warm$"); err != nil {
		t.Fatal(err)
	}
	if !strings.HasSuffix(stdout.String(), "5173\x1b[0m\n") {
		t.Error("the caller's writer lacks the line")
	}
}

func TestAPromptIsALine(t *testing.T) {
	if err := start(t, command(t, fixture.Print("Password: "), fixture.Hang()), "log:^Password:"); err != nil {
		t.Error(err)
	}
}

func TestPythonIsUnbufferedForALine(t *testing.T) {
	t.Parallel()
	for given, want := range map[string]string{"OTHER=1": "PYTHONUNBUFFERED=1", "PYTHONUNBUFFERED=": "PYTHONUNBUFFERED="} {
		cmd := another(t, fixture.PrintEnv(), fixture.Hang())
		cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "PYTHON") }), given)
		if err := start(t, cmd, "log:^"+want+"$", "log:^"+given+"$"); err != nil {
			t.Error(err)
		}
	}
}

func TestAPipeGoesWithAPort(t *testing.T) {
	cmd := command(t, fixture.Print("hello"), fixture.SpawnProgram(fixture.Path()), fixture.Hang())
	server, port := stale(t)
	server.Close()
	cmd.Env = append(os.Environ(), serveVariable+"=127.0.0.1:"+port)
	pipe, err := cmd.StdoutPipe()
	if err := errors.Join(err, start(t, cmd, "tcp:"+port), cmd.Kill()); err != nil {
		t.Fatal(err)
	}
	if text, err := io.ReadAll(pipe); string(text) != "hello" || err != nil {
		t.Errorf("the pipe gave %q, %v", text, err)
	}
}

func TestAPipeIsRefusedWithALine(t *testing.T) {
	cmd := command(t, fixture.Print("up\n"), fixture.Hang())
	if _, err := cmd.StderrPipe(); err != nil {
		t.Fatal(err)
	}
	if wantError(t, start(t, cmd, "log:up"), "StderrPipe"); cmd.Pid() != 0 {
		t.Error("the tree was started")
	}
}

func TestALateWatchIsRefusedWithALineOrAFile(t *testing.T) {
	cmd := command(t, fixture.Print("up\n"), fixture.Hang())
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{"log:up", "file:."} {
		c, err := ready.Parse(text)
		wantError(t, errors.Join(err, ready.Watch(cmd, c).Wait(patient(t))), "before Start")
	}
}

func TestDeathFailsTheWait(t *testing.T) {
	board := fixture.NewBoard(t)
	cmd := command(t, fixture.Spawn(fixture.Plain, fixture.Hang()), fixture.PrintErr("no database\a\n"), board.After("seen"), fixture.Exit(7))
	cmd.Settle = time.Hour
	line, err := ready.Parse("log:listening")
	watcher := ready.Watch(cmd, line)
	if err := errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	witness.Eventually(t, "the output", func() bool { return strings.Contains(watcher.Output(), "database") })
	ctx, cancel := context.WithTimeout(t.Context(), witness.Patience)
	defer cancel()
	err = errors.Join(board.Post("seen"), watcher.Wait(ctx))
	wantError(t, err, "exit status 7", `no database\a`)
	if exit, ok := errors.AsType[*proctree.ExitError](err); !ok || exit.Code != 7 {
		t.Errorf("%v holds no ExitError", err)
	}
}

func TestSuccessIsDeathToo(t *testing.T) {
	wantError(t, start(t, command(t, fixture.Print("usage\n")), "log:listening"), "exit status 0", "usage")
}

func TestABackgroundJobGetsReady(t *testing.T) {
	cmd := command(t, fixture.Spawn(fixture.Plain, fixture.Sleep(300*time.Millisecond), fixture.Print("up\n"), fixture.Hang()))
	cmd.HoldLeftovers = true
	if err := start(t, cmd, "log:up"); err != nil {
		t.Error(err)
	}
}

func TestBadConditions(t *testing.T) {
	for _, text := range []string{"", "3000", "tcp:", "tcp:0", "tcp:65536", "tcp:-1", "log:", "log:(", "any:log:x", "http://", "http://h:0", "http://h:x", "ftp://h",
		"cmd:", "cmd: ", "any:cmd:true", "unix:", "file:", "file://relative", "file:///%zz"} {
		_, err := ready.Parse(text)
		wantError(t, err, strconv.Quote(text))
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"tcp:80", "any:https://u:secret@[::1]/x", "log:\x1b+", "cmd:a\nb", "any:unix:@a", "file:///C:/a%20b", "file://"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c, err := ready.Parse(text)
		if err != nil {
			return
		}
		if strings.ContainsAny(c.String(), "\x1b\n") {
			t.Errorf("%q is shown as %q", text, c)
		}
		if err := ready.Watch(proctree.Command("none"), c).Wait(t.Context()); !errors.Is(err, proctree.ErrNotStarted) {
			t.Errorf("%q gives %v before Start", text, err)
		}
	})
}
