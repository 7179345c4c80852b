package mcprun

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

const notification = `{"jsonrpc":"2.0", "method":"é"}` + "\n"

// A relayedServer is a fixture running behind mcp run, with the test as its host.
type relayedServer struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *os.File
	stderr strings.Builder
}

func startRelay(t *testing.T, flags []string, steps ...fixture.Step) *relayedServer {
	t.Helper()
	return startRelayWith(t, nil, flags, steps...)
}

// startRelayWith gives it env, unless that is nil.
func startRelayWith(t *testing.T, env, flags []string, steps ...fixture.Step) *relayedServer {
	t.Helper()
	r := &relayedServer{cmd: cmdtest.Command(t, slices.Concat([]string{"mcp", "run"}, flags, []string{"--"}, fixture.Argv(steps...))...)}
	stdout, stdoutEnd, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer stdoutEnd.Close()
	t.Cleanup(func() { stdout.Close() })
	r.stdout, r.cmd.Stdout, r.cmd.Stderr = stdout, stdoutEnd, &r.stderr
	if env != nil {
		r.cmd.Env = env
	}
	r.cmd.Env = append(r.cmd.Environ(), "ANY_SECRET=passed on", "LIKE_A_FUNCTION=() too")
	if r.stdin, err = r.cmd.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	if err := r.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.cmd.Process.Kill() })
	return r
}

func (r *relayedServer) wait(t *testing.T) int {
	t.Helper()
	witness.AwaitGone(t, witness.Watch(r.cmd.Process.Pid))
	_ = r.cmd.Wait()
	return r.cmd.ProcessState.ExitCode()
}

func (r *relayedServer) signal(t *testing.T, sig syscall.Signal) {
	t.Helper()
	if err := r.cmd.Process.Signal(sig); err != nil {
		t.Fatal(err)
	}
}

// stubbornTree ignores the end of stdin and requests to exit, and has a child.
func stubbornTree(board fixture.Board) fixture.Step {
	return fixture.Do(fixture.IgnoreStop(),
		fixture.Spawn(fixture.NewSession, fixture.IgnoreStop(), board.Mark("child"), fixture.Hang()),
		board.After("child"), board.Mark("ready"))
}

// overfillStdout sends more than a pipe holds. A short message can be written to a pipe that the
// test has closed, since another test's fork holds a copy until its exec.
var overfillStdout = fixture.Do(fixture.Print(`{"jsonrpc":"2.0","method":"`), fixture.Flood(1, 1<<20), fixture.Print("\"}\n"))

var briefWaits = []string{"--exit-wait", "50ms", "--grace", "50ms"}

func TestMCPRunRelaysToTheLastMessage(t *testing.T) {
	t.Parallel()
	r := startRelay(t, []string{"--exit-wait", "20s"},
		fixture.Print("a banner\n"), fixture.PrintErr("a log\n"), fixture.PrintEnv(),
		fixture.Cat(), fixture.Print(notification), fixture.Exit(7))
	input := notification + `{"jsonrpc":"2.0","id":1,"result":"` + strings.Repeat("x", 1<<20) + "\"}\n"
	go func() {
		_, _ = io.WriteString(r.stdin, input)
		r.stdin.Close()
	}()
	output, err := io.ReadAll(r.stdout)
	if err != nil || string(output) != input+notification {
		t.Errorf("stdout has %d bytes, %v; want the %d of the messages", len(output), err, len(input+notification))
	}
	if status := r.wait(t); status != 7 {
		t.Errorf("status %d, want the server's 7", status)
	}
	for _, want := range []string{"a banner\n", "a log\n", "ANY_SECRET=passed on\n", "LIKE_A_FUNCTION=() too\n"} {
		if !strings.Contains(r.stderr.String(), want) {
			t.Errorf("stderr lacks %q", want)
		}
	}
}

func TestMCPRunEndsWithTheServerThoughStdinIsOpen(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	r := startRelay(t, briefWaits, stubbornTree(board), fixture.Exit(3))
	if status := r.wait(t); status != 3 || !strings.Contains(r.stderr.String(), "stopped 1 leftover") {
		t.Errorf("status %d, want 3 and a word of the leftover\n%s", status, &r.stderr)
	}
	witness.Gone(t, board.Await(t, "child"))
}

func TestMCPRunNamesWhatItKilledWithoutArguments(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	r := startRelay(t, briefWaits, stubbornTree(board), fixture.Note("private"), fixture.Hang())
	root := board.Await(t, "ready")
	r.stdin.Close()
	r.wait(t)
	if said := r.stderr.String(); !strings.Contains(said, "had to kill") || !strings.Contains(said, fmt.Sprint(root.Pid, " (")) || strings.Contains(said, "private") {
		t.Errorf("it said %q", said)
	}
}

func TestMCPRunEndsThoughNobodyReadsStderr(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	cmd := cmdtest.Command(t, slices.Concat([]string{"mcp", "run", "--grace", "50ms", "--exit-wait", "20s"},
		fixture.Argv(stubbornTree(board), fixture.Flood(2, 4<<20), fixture.Exit(3)))...)
	if _, err := cmd.StderrPipe(); err != nil {
		t.Fatal(err)
	}
	if got := cmdtest.Start(t, cmd)(); got.Status != 3 {
		t.Errorf("status %d, want 3", got.Status)
	}
	board.Gone(t)
}

func TestMCPRunRefusesAnEndlessLine(t *testing.T) {
	t.Parallel()
	r := startRelay(t, []string{"--exit-wait", "20s"},
		fixture.Do(slices.Repeat([]fixture.Step{fixture.Flood(1, 1<<20)}, 65)...), fixture.Drain())
	if status := r.wait(t); status != 125 || !strings.Contains(r.stderr.String(), "67108864 bytes") {
		t.Errorf("status %d, stderr %.200q", status, r.stderr.String())
	}
}

func TestMCPRunEndsTheTree(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*testing.T, *relayedServer, fixture.Board){
		"stdin closes": func(_ *testing.T, r *relayedServer, _ fixture.Board) { r.stdin.Close() },
		"stdin closes behind input that is never read": func(t *testing.T, r *relayedServer, _ fixture.Board) {
			if _, err := r.stdin.Write(make([]byte, 1<<20)); err != nil {
				t.Error(err)
			}
			r.stdin.Close()
		},
		"stdout closes": func(t *testing.T, r *relayedServer, board fixture.Board) {
			r.stdout.Close()
			if err := board.Post("speak"); err != nil {
				t.Error(err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			board := fixture.NewBoard(t)
			r := startRelay(t, briefWaits, stubbornTree(board), board.After("speak"), overfillStdout, fixture.Hang())
			board.Await(t, "ready")
			end(t, r, board)
			if status := r.wait(t); status <= 0 {
				t.Errorf("status %d, want that of a killed server", status)
			}
			board.Gone(t)
		})
	}
}

func TestMCPRunKilled(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	r := startRelay(t, briefWaits, stubbornTree(board), fixture.Hang())
	root := board.Await(t, "ready")
	r.signal(t, syscall.SIGKILL)
	witness.AwaitGone(t, root, board.Await(t, "child"))
	r.wait(t)
}

func TestMCPRunOnSignal(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no signal can be sent to a single process")
	}
	t.Parallel()
	t.Run("the server says goodbye", func(t *testing.T) {
		t.Parallel()
		board := fixture.NewBoard(t)
		r := startRelay(t, []string{"--exit-wait", "1h", "--grace", "1h"},
			fixture.OnStop(fixture.Print(notification), fixture.Exit(5)), board.Mark("ready"), fixture.Hang())
		board.Await(t, "ready")
		r.signal(t, syscall.SIGTERM)
		if line, err := bufio.NewReader(r.stdout).ReadString('\n'); line != notification {
			t.Errorf("got %q, %v", line, err)
		}
		if status := r.wait(t); status != 5 {
			t.Errorf("status %d, want the server's 5", status)
		}
	})
	t.Run("a second one kills, though nobody reads stdout", func(t *testing.T) {
		t.Parallel()
		board := fixture.NewBoard(t)
		r := startRelay(t, []string{"--grace", "1h"}, fixture.OnStop(board.Mark("asked")),
			overfillStdout, board.Mark("ready"), fixture.Hang())
		board.Await(t, "ready")
		r.signal(t, syscall.SIGTERM)
		board.Await(t, "asked")
		r.signal(t, syscall.SIGTERM)
		if status := r.wait(t); status != 128+int(syscall.SIGKILL) {
			t.Errorf("status %d, want 137", status)
		}
		board.Gone(t)
	})
}

func TestMCPRunIsAsPatientAsItsHost(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no signal can be sent to a single process")
	}
	t.Parallel()
	longWaits := []string{"--exit-wait", "1h", "--grace", "1h"}
	saving := func(board fixture.Board) fixture.Step {
		return fixture.Do(board.Mark("ready"), fixture.Drain(), board.Mark("saving"), fixture.Sleep(500*time.Millisecond), board.Mark("saved"))
	}
	t.Run("a host that has left does not kill by repeating itself", func(t *testing.T) {
		t.Parallel()
		board := fixture.NewBoard(t)
		r := startRelay(t, longWaits, fixture.OnStop(board.Mark("asked")), fixture.Drain(), board.Mark("closed"), board.After("again"), saving(board))
		r.stdin.Close()
		board.Await(t, "closed")
		r.signal(t, syscall.SIGTERM)
		board.Await(t, "asked")
		time.Sleep(200 * time.Millisecond) // a sooner copy would be taken for an echo
		r.signal(t, syscall.SIGTERM)
		if err := board.Post("again"); err != nil {
			t.Fatal(err)
		}
		if status := r.wait(t); status != 0 || len(board.Marks("saved")) != 1 {
			t.Errorf("status %d, and the server did not finish", status)
		}
	})
	t.Run("the server hears the signal that follows the end of stdin", func(t *testing.T) {
		t.Parallel()
		board := fixture.NewBoard(t)
		r := startRelay(t, longWaits, fixture.OnStop(fixture.Exit(5)), fixture.Drain(), board.Mark("closed"), fixture.Hang())
		r.stdin.Close()
		board.Await(t, "closed")
		r.signal(t, syscall.SIGTERM)
		if status := r.wait(t); status != 5 {
			t.Errorf("status %d, want the server's 5", status)
		}
	})
	t.Run("TERM after INT does not kill", func(t *testing.T) {
		t.Parallel()
		board := fixture.NewBoard(t)
		r := startRelay(t, longWaits, fixture.IgnoreStop(), saving(board))
		board.Await(t, "ready")
		r.signal(t, syscall.SIGINT)
		r.signal(t, syscall.SIGTERM)
		if status := r.wait(t); status != 0 {
			t.Errorf("status %d, want the server's 0", status)
		}
	})
}

// This is the one test at the shipped values.
func TestServerSavesForFiveSecondsAfterItsHostHasCrashed(t *testing.T) {
	t.Parallel()
	for _, killed := range []bool{false, true} {
		t.Run(fmt.Sprint("mcp run is killed: ", killed), func(t *testing.T) {
			if killed && runtime.GOOS == "windows" {
				t.Skip("a job ends with its owner")
			}
			t.Parallel()
			board := fixture.NewBoard(t)
			r := startRelay(t, nil, board.Mark("ready"), fixture.Drain(), fixture.Sleep(5*time.Second), board.Mark("saved"))
			server := board.Await(t, "ready")
			if killed {
				r.signal(t, syscall.SIGKILL)
			}
			r.stdin.Close()
			r.stdout.Close()
			witness.AwaitGone(t, server)
			if r.wait(t); len(board.Marks("saved")) != 1 {
				t.Error("the server was ended before it had saved its state")
			}
		})
	}
}

func TestMCPRunNamesTheFlagThatWouldHaveHelped(t *testing.T) {
	t.Parallel()
	slow := startRelay(t, briefWaits, fixture.Hang())
	slow.stdin.Close()
	large := startRelay(t, []string{"--max-message", "1K"}, fixture.Flood(1, 2<<10), fixture.Drain())
	for want, r := range map[string]*relayedServer{"--exit-wait": slow, "1024 bytes; --max-message": large} {
		if status := r.wait(t); status == 0 || !strings.Contains(r.stderr.String(), want) {
			t.Errorf("status %d, and no %q in %q", status, want, &r.stderr)
		}
	}
}

func TestMCPRunGoesThoughTheHostReadsNoMore(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	r := startRelay(t, briefWaits, overfillStdout, board.Mark("ready"), fixture.Drain())
	board.Await(t, "ready")
	r.stdin.Close()
	if status := r.wait(t); status == 0 || !strings.Contains(r.stderr.String(), "were not read") {
		t.Errorf("status %d, stderr %q", status, &r.stderr)
	}
}

// A host that has pinged a hung server for hours has sent many small messages.
func TestBacklogSeesTheEndBehindManySmallReads(t *testing.T) {
	t.Parallel()
	fed := make(chan struct{}, 1)
	go func() {
		newBacklog().fill(iotest.OneByteReader(bytes.NewReader(make([]byte, 100_000))))
		fed <- struct{}{}
	}()
	witness.Eventually(t, "the end of the input to be seen", func() bool { return len(fed) > 0 })
}

func TestMCPRunBadInvocations(t *testing.T) {
	t.Parallel()
	cmdtest.Run(t, "mcp", "run").Expect(t, cmdline.ExitFailure, "no command")
	cmdtest.Run(t, "mcp", "run", "no-such-server").Expect(t, cmdline.ExitNotFound, "no-such-server")
	cmdtest.Run(t, "mcp", "run", "--exit-wait", "soon", "x").Expect(t, cmdline.ExitFailure, "exit-wait")
}
