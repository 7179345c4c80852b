package proctreetest

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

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
	r, board := &recorder{TB: t, deadline: time.Now().Add(6 * time.Second)}, fixture.NewBoard(t)
	cmd := Command(r, fixture.Path(), fixture.Args(fixture.IgnoreStop(), fixture.Hang(), board.Mark("never"))...)
	cmd.Grace = time.Hour
	if err := cmd.Run(); err == nil || cmd.Result() == nil || !cmd.Result().Stopped {
		t.Fatalf("Run = %v with result %+v, want a stopped tree", err, cmd.Result())
	}
	want := "near the test's deadline:\n" + strconv.Itoa(cmd.Pid()) + " ("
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
	log := &lineLog{t: r, label: "x"}
	fmt.Fprint(log, strings.Repeat("y", 2*longestLine+1))
	log.close()
	fmt.Fprintln(log, "too late")
	full := "x: " + strings.Repeat("y", longestLine)
	if !slices.Equal(r.logs, []string{full, full, "x: y"}) {
		t.Errorf("got %d lines, want two full ones and the rest", len(r.logs))
	}
}
