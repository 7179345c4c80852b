package pty_test

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/proctreetest"
	"github.com/goproctree/go-proctree/pty"
)

func command(steps ...fixture.Step) *proctree.Cmd {
	return proctree.Command(fixture.Path(), fixture.Args(steps...)...)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, cmd *proctree.Cmd, size pty.Size) *pty.Terminal {
	t.Helper()
	term, err := pty.Start(cmd, size)
	if err != nil && strings.Contains(err.Error(), "opening a terminal") {
		testenv.Need(t, testenv.Pty, err)
	}
	must(t, err)
	t.Cleanup(func() { must(t, errors.Join(cmd.Kill(), term.Close())) })
	must(t, term.SetReadDeadline(time.Now().Add(witness.Patience)))
	return term
}

func readAll(t *testing.T, term *pty.Terminal) string {
	t.Helper()
	text, err := io.ReadAll(term)
	must(t, err)
	return string(text)
}

func expect(t *testing.T, term *pty.Terminal, want string) {
	t.Helper()
	var seen []byte
	for next := make([]byte, 1); !strings.HasSuffix(string(seen), want); seen = append(seen, next...) {
		if _, err := io.ReadFull(term, next); err != nil {
			t.Fatalf("waiting for %q after %q: %v", want, seen, err)
		}
	}
}

func send(t *testing.T, term *pty.Terminal, keys string) {
	t.Helper()
	_, err := io.WriteString(term, keys)
	must(t, err)
}

func onEveryBackend(t *testing.T, test func(*testing.T, []proctree.Driver)) {
	for _, d := range proctree.DefaultDrivers() {
		t.Run(d.Name(), func(t *testing.T) {
			t.Parallel()
			testenv.NeedDriver(t, d)
			test(t, []proctree.Driver{d})
		})
	}
}

func TestLastBytesAreKeptForALateReader(t *testing.T) {
	t.Parallel()
	onEveryBackend(t, func(t *testing.T, drivers []proctree.Driver) {
		cmd := command(fixture.IfTerminal(fixture.Print("terminal\n")), fixture.PrintErr("last\n"), fixture.Exit(3))
		cmd.Drivers = drivers
		term := start(t, cmd, pty.Size{})
		if err := cmd.Wait(); cmd.Result().Exit.Code != 3 {
			t.Errorf("Wait() = %v, want status 3", err)
		}
		if text := readAll(t, term); !strings.Contains(text, "terminal") || !strings.Contains(text, "last") {
			t.Errorf("read %q", text)
		}
		if _, err := term.Write([]byte("late")); !errors.Is(err, os.ErrClosed) {
			t.Errorf("a late Write gave %v", err)
		}
		must(t, term.Resize(pty.Size{Rows: 1}))
	})
}

func TestStopLeavesNothing(t *testing.T) {
	t.Parallel()
	onEveryBackend(t, func(t *testing.T, drivers []proctree.Driver) {
		b := fixture.NewBoard(t)
		cmd := command(fixture.Daemon(fixture.NewSession, b.Mark("daemon"), fixture.Hang()), b.Mark("root"), fixture.Hang())
		cmd.Drivers = drivers
		term := start(t, cmd, pty.Size{})
		b.Await(t, "daemon")
		b.Await(t, "root")
		must(t, cmd.Stop(t.Context()))
		b.Gone(t)
		readAll(t, term)
	})
}

func TestKeysArrive(t *testing.T) {
	t.Parallel()
	term := start(t, command(fixture.Print("ready\n"), fixture.Cat()), pty.Size{})
	expect(t, term, "ready")
	send(t, term, "hello\r")
	expect(t, term, "hello") // the echo
	expect(t, term, "hello")
}

func TestOutputHoldsOffTheIdleTimeout(t *testing.T) {
	t.Parallel()
	steps := []fixture.Step{fixture.IfTerminal(fixture.Print("terminal\n"))}
	idle := time.Second
	if runtime.GOOS == "windows" { // where a process is slow to start
		idle *= 6
	}
	for range 12 {
		steps = append(steps, fixture.Sleep(idle/10), fixture.Print("tick\n"))
	}
	cmd := command(append(steps, fixture.Print("done\n"), fixture.Hang())...)
	cmd.IdleTimeout = idle
	if text := readAll(t, start(t, cmd, pty.Size{})); !strings.Contains(text, "terminal") || !strings.Contains(text, "done") {
		t.Errorf("read %q", text)
	}
	if _, ok := errors.AsType[*proctree.IdleError](cmd.Wait()); !ok {
		t.Errorf("Wait() = %v, want an IdleError", cmd.Wait())
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	for want, spoil := range map[string]func(*proctree.Cmd, *pty.Size){
		"already set":            func(c *proctree.Cmd, _ *pty.Size) { c.Stdout = io.Discard },
		"Foreground":             func(c *proctree.Cmd, _ *pty.Size) { c.Foreground = true },
		"-1 rows":                func(_ *proctree.Cmd, s *pty.Size) { s.Rows = -1 },
		"65616 columns":          func(_ *proctree.Cmd, s *pty.Size) { s.Cols = 1<<16 + 80 },
		"already started":        func(c *proctree.Cmd, _ *pty.Size) { must(t, c.Run()) },
		exec.ErrNotFound.Error(): func(c *proctree.Cmd, _ *pty.Size) { c.Path = "no-such-program" },
	} {
		cmd, size := command(), pty.Size{}
		spoil(cmd, &size)
		if _, err := pty.Start(cmd, size); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Start() = %v, want %q", err, want)
		}
	}
}

func TestATestsCommandCanHaveATerminal(t *testing.T) {
	t.Parallel()
	cmd := proctreetest.Command(t, fixture.Path(), fixture.Args(fixture.Print("hello"))...)
	expect(t, start(t, cmd, pty.Size{}), "hello")
}

func TestStdinIsData(t *testing.T) {
	t.Parallel()
	cmd := command(fixture.Drain(), fixture.Print("read all"))
	cmd.Stdin = strings.NewReader("token\n")
	if text := readAll(t, start(t, cmd, pty.Size{})); !strings.Contains(text, "all") || strings.Contains(text, "token") {
		t.Errorf("read %q", text)
	}
}
