package proctreetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/ports"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

// A recorder is a test whose failures are data.
type recorder struct {
	testing.TB
	deadline time.Time
	cleanups []func()

	mu             sync.Mutex
	logs, failures []string
}

func (r *recorder) Deadline() (time.Time, bool)     { return r.deadline, !r.deadline.IsZero() }
func (r *recorder) Cleanup(f func())                { r.cleanups = append(r.cleanups, f) }
func (r *recorder) Logf(format string, args ...any) { r.add(&r.logs, fmt.Sprintf(format, args...)) }
func (r *recorder) Errorf(format string, args ...any) {
	r.add(&r.failures, fmt.Sprintf(format, args...))
}

func (r *recorder) Output() io.Writer { return r }
func (r *recorder) Fail()             { r.Errorf("%s", strings.Join(r.logs, "\n")) }

func (r *recorder) Write(line []byte) (int, error) {
	r.Logf("%s", bytes.TrimSuffix(line, []byte("\n")))
	return len(line), nil
}

func (r *recorder) Fatalf(format string, args ...any) { r.Errorf(format, args...) }

func (r *recorder) add(list *[]string, text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	*list = append(*list, text)
}

// end ends the test and returns its failures.
func (r *recorder) end() string {
	for _, f := range slices.Backward(r.cleanups) {
		f()
	}
	return strings.Join(r.failures, "\n")
}

func start(t *testing.T, r *recorder, keepLeftovers bool, steps ...fixture.Step) *proctree.Cmd {
	t.Helper()
	cmd := Command(r, fixture.Path(), fixture.Args(steps...)...)
	cmd.Settle, cmd.KeepLeftovers = 100*time.Millisecond, keepLeftovers
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return cmd
}

func TestRunningTreeIsStoppedAtTheEnd(t *testing.T) {
	t.Parallel()
	r, board := &recorder{TB: t}, fixture.NewBoard(t)
	start(t, r, false, fixture.ShapeNumber(1).Steps(board)...)
	board.Await(t, fixture.MarkRoot)
	if failures := r.end(); failures != "" {
		t.Errorf("the test failed: %s", failures)
	}
	board.Gone(t)
}

func TestLeakFailsTheTestEvenWithoutWait(t *testing.T) {
	t.Parallel()
	r, board := &recorder{TB: t}, fixture.NewBoard(t)
	cmd := start(t, r, false, fixture.ShapeNumber(3).Steps(board)...)
	if _, err := cmd.WaitRoot(context.Background()); err != nil {
		t.Fatal(err)
	}
	want := "leaked:\n" + strconv.Itoa(board.Await(t, "child").Pid) + " ("
	if failures := r.end(); !strings.Contains(failures, want) {
		t.Errorf("failures = %q, want %q in them", failures, want)
	}
	board.Gone(t)
}

func TestKeptLeftoverIsNoLeak(t *testing.T) {
	t.Parallel()
	r, board := &recorder{TB: t}, fixture.NewBoard(t)
	if err := start(t, r, true, fixture.ShapeNumber(3).Steps(board)...).Wait(); err != nil {
		t.Fatal(err)
	}
	if failures := r.end(); failures != "" {
		t.Errorf("the test failed: %s", failures)
	}
	witness.Alive(t, board.Await(t, "child"))
}

func TestDeadlineUnblocksWait(t *testing.T) {
	t.Parallel()
	lead := 2 * time.Second
	if runtime.GOOS == "windows" { // where a process is slow to start
		lead *= 3
	}
	r, board := &recorder{TB: t, deadline: time.Now().Add(lead)}, fixture.NewBoard(t)
	cmd := Command(r, fixture.Path(), fixture.Args(fixture.IgnoreStop(), fixture.Hang(), board.Mark("never"))...)
	cmd.Grace = time.Hour
	if err := cmd.Run(); err == nil || cmd.Result() == nil || !cmd.Result().Stopped {
		t.Fatalf("Run = %v with result %+v, want a stopped tree", err, cmd.Result())
	}
	want := "near the test's deadline:\n    " + strconv.Itoa(cmd.Pid()) + " ("
	if failures := r.end(); !strings.Contains(failures, want) {
		t.Errorf("failures = %q, want %q in them", failures, want)
	}
	if cmd.Result().Duration > witness.Patience {
		t.Error("the deadline did not cut the grace short")
	}
	board.Gone(t)
}

func TestOutputIsLogged(t *testing.T) {
	t.Parallel()
	r := &recorder{TB: t}
	if err := start(t, r, false, fixture.Print("one\r\ntwo"), fixture.PrintErr("100%\n")).Wait(); err != nil {
		t.Fatal(err)
	}
	r.end()
	for _, want := range []string{": one", ": two", " (stderr): 100%"} {
		if !slices.ContainsFunc(r.logs, func(line string) bool { return strings.HasSuffix(line, want) }) {
			t.Errorf("no line of %q ends with %q", r.logs, want)
		}
	}
}

func TestOutputNeedsNoPreparation(t *testing.T) {
	t.Parallel()
	r := &recorder{TB: t}
	args := fixture.Args(fixture.Print("out"), fixture.PrintErr("why"), fixture.Exit(1))
	out, err := Command(r, fixture.Path(), args...).Output()
	if exit, ok := errors.AsType[*proctree.ExitError](err); string(out) != "out" || !ok || string(exit.Stderr) != "why" {
		t.Errorf("Output() = %q, %v", out, err)
	}
	if out, _ := Command(r, fixture.Path(), args...).CombinedOutput(); string(out) != "outwhy" {
		t.Errorf("CombinedOutput() = %q", out)
	}
	if _, err := Command(r, fixture.Path(), args...).StdoutPipe(); err != nil {
		t.Error(err)
	}
	if r.end(); !strings.Contains(strings.Join(r.logs, "\n"), "(stderr): why") {
		t.Errorf("the log is %q", r.logs)
	}
}

func TestFailureThatTheTestDidNotSeeFailsIt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		look  func(*proctree.Cmd)
		fails bool
	}{
		"nothing":  {func(*proctree.Cmd) {}, true},
		"Stop":     {func(cmd *proctree.Cmd) { _ = cmd.Stop(t.Context()) }, true},
		"Wait":     {func(cmd *proctree.Cmd) { _ = cmd.Wait() }, false},
		"WaitRoot": {func(cmd *proctree.Cmd) { _, _ = cmd.WaitRoot(t.Context()) }, false},
		"Result":   {func(cmd *proctree.Cmd) { cmd.Result() }, false},
	} {
		r, board := &recorder{TB: t}, fixture.NewBoard(t)
		cmd := Command(r, fixture.Path(), fixture.Args(fixture.Print("up\n"), board.After("crash"), fixture.Exit(7))...)
		Start(r, cmd, "log:up")
		if err := board.Post("crash"); err != nil {
			t.Fatal(err)
		}
		<-cmd.Done()
		c.look(cmd)
		failures := r.end()
		if (failures != "") != c.fails || !strings.Contains(failures+strings.Join(r.logs, ""), "ended by itself: exit status 7") {
			t.Errorf("after %s: failures %q, log %q", name, failures, r.logs)
		}
	}
}

func TestServerIsJudgedWhenItIsStopped(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the answers are to Unix's signals")
	}
	t.Parallel()
	for _, c := range []struct {
		answer       fixture.Step
		grace        time.Duration
		failure, log string
	}{
		{answer: fixture.Do()},
		{answer: fixture.OnStop(fixture.Exit(1))},
		{answer: fixture.OnStop(fixture.Exit(143))},
		{answer: fixture.OnStop(fixture.Exit(66)), failure: "exit status 66"},
		{answer: fixture.OnStop(fixture.Raise(syscall.SIGKILL)), failure: "killed"},
		{answer: fixture.IgnoreStop(), grace: 50 * time.Millisecond, log: "had to be killed"},
	} {
		r := &recorder{TB: t}
		cmd := Command(r, fixture.Path(), fixture.Args(c.answer, fixture.Print("up\n"), fixture.Hang())...)
		cmd.Grace = c.grace
		Start(r, cmd, "log:up")
		failures := r.end()
		if (failures == "") != (c.failure == "") || !strings.Contains(failures, c.failure) || !strings.Contains(strings.Join(r.logs, ""), c.log) {
			t.Errorf("%+v: failures %q, log %q", c, failures, r.logs)
		}
	}
}

func TestHeldLeftoversEndWithTheTest(t *testing.T) {
	t.Parallel()
	r, board := &recorder{TB: t}, fixture.NewBoard(t)
	cmd := Command(r, fixture.Path(), fixture.Args(fixture.ShapeNumber(3).Steps(board)...)...)
	cmd.HoldLeftovers = true
	if err := cmd.Run(); err != nil {
		t.Fatal(err)
	}
	if failures := r.end(); failures != "" {
		t.Errorf("the test failed: %s", failures)
	}
	board.Gone(t)
}

func TestStartWaitsUntilReady(t *testing.T) {
	t.Parallel()
	r, board := &recorder{TB: t}, fixture.NewBoard(t)
	Start(r, Command(r, fixture.Path(), fixture.Args(board.Mark("up"), fixture.Print("serving\n"), fixture.Hang())...), "log:^serving")
	if up := board.Marks("up"); len(up) != 1 || r.end() != "" {
		t.Errorf("up: %v; failures: %q", up, r.failures)
	}

	r = &recorder{TB: t}
	Start(r, Command(r, fixture.Path(), fixture.Args(fixture.PrintErr("no config\n"), fixture.Exit(7))...), "log:^serving")
	if failures := r.end(); !strings.Contains(failures, "exit status 7") || !strings.Contains(failures, "no config") {
		t.Errorf("failures = %q", failures)
	}
}

func TestPortIsTheServers(t *testing.T) {
	t.Parallel()
	if _, err := ports.Of(nil); errors.Is(err, errors.ErrUnsupported) {
		t.Skip(err)
	}
	path := filepath.Join(t.TempDir(), "address")
	server := Command(t, fixture.Path(), fixture.Args(fixture.Listen(path), fixture.Print("up\n"), fixture.Hang())...)
	Start(t, server, "log:up")
	if address, err := os.ReadFile(path); string(address) != fmt.Sprint("127.0.0.1:", Port(t, server)) {
		t.Errorf("the server has %s, %v", address, err)
	}
}

func TestCommandThatNeverRan(t *testing.T) {
	t.Parallel()
	r := &recorder{TB: t}
	Command(r, fixture.Path())
	if Command(r, "proctree-no-such-command").Start() == nil {
		t.Error("a missing command started")
	}
	if failures := r.end(); failures != "" {
		t.Errorf("the test failed: %s", failures)
	}
}

func TestEndlessLineIsBroken(t *testing.T) {
	r := &recorder{TB: t}
	log := &lineLog{t: r, heading: "x"}
	fmt.Fprint(log, strings.Repeat("y", 2*longestLine+1))
	log.close()
	fmt.Fprintln(log, "too late")
	full := "x: " + strings.Repeat("y", longestLine)
	if !slices.Equal(r.logs, []string{full, full, "x: y"}) {
		t.Errorf("got %d lines, want two full ones and the rest", len(r.logs))
	}
}
