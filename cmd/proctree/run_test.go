package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/available"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

func init() {
	roles["print-args"] = func(args []string) { fmt.Printf("%q", args) }
}

func TestRunIsTransparent(t *testing.T) {
	t.Parallel()
	cmd := proctreeCommand(t, runArgs("--fail-on-leak", fixture.Cat(), fixture.PrintErr("oops"), fixture.Exit(42))...)
	cmd.Stdin = strings.NewReader("in")
	if got, want := startCommand(t, cmd)(), (outcome{"in", "oops", 42}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestFlagsEndAtTheCommand(t *testing.T) {
	t.Parallel()
	args := []string{"--timeout", "x", "--", "", " a b ", "-h", "--version", `"$HOME"`}
	for _, start := range [][]string{{"run"}, {"run", "--"}, {"run", "--grace", "1"}} {
		got := runProctree(t, slices.Concat(start, []string{fixture.Path(), "print-args"}, args)...)
		if want := fmt.Sprintf("%q", args); got.stdout != want {
			t.Errorf("after %q: got %+v, want %s", start, got, want)
		}
	}
}

func TestCommandThatCannotStart(t *testing.T) {
	t.Parallel()
	text := filepath.Join(t.TempDir(), "text.exe")
	if err := os.WriteFile(text, []byte("not a program"), 0o600); err != nil {
		t.Fatal(err)
	}
	runProctree(t, "run", "proctree-no-such-command").expect(t, exitNotFound, `^proctree: .*proctree-no-such-command`)
	runProctree(t, "run", text+".missing").expect(t, exitNotFound, `text.exe.missing`)
	runProctree(t, "run", text).expect(t, exitCannotRun, `text.exe`)
}

func TestLeftoverIsStoppedAndNamed(t *testing.T) {
	t.Parallel()
	for _, d := range proctree.DefaultDrivers() {
		t.Run(d.Name(), func(t *testing.T) {
			t.Parallel()
			available.OrSkip(t, d)
			for flag, status := range map[string]exitStatus{"": 0, "--fail-on-leak": exitLeak} {
				board := fixture.NewBoard(t)
				got := runProctree(t, runArgs("--settle 0 --backend "+d.Name()+" "+flag, fixture.ShapeNumber(3).Steps(board)...)...)
				got.expect(t, status, fmt.Sprintf(`^proctree: stopped 1 leftover process\n  %d \(.+\) .*proctree-fixture.*\n$`, board.Await(t, "child").Pid))
				board.Gone(t)
			}
		})
	}
}

func TestMemberThatSettlesIsNeitherLeakNorTimeout(t *testing.T) {
	t.Parallel()
	got := runProctree(t, runArgs("--fail-on-leak --settle 20 --timeout "+ample.String(),
		fixture.Spawn(fixture.Plain, fixture.Sleep(ample+200*time.Millisecond), fixture.Print("late")))...)
	if want := (outcome{stdout: "late"}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestKeepLeftovers(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	runProctree(t, runArgs("--keep-leftovers --settle 0", fixture.ShapeNumber(3).Steps(board)...)...).expect(t, 0, `kept 1 leftover`)
	witness.Alive(t, board.Await(t, "child"))
}

func TestTimeoutShowsWhatHung(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	got := runProctree(t, runArgs("--grace 0.1 --timeout "+ample.String(), fixture.ShapeNumber(2).Steps(board)...)...)
	pattern := `^proctree: timed out after ` + ample.String() + `.*\n`
	for depth, name := range []string{fixture.MarkRoot, "child", "grandchild"} {
		pattern += fmt.Sprintf(` {%d}%d  [\d.]+m?s  .*proctree-fixture.*\n`, 2+2*depth, board.Await(t, name).Pid)
	}
	got.expect(t, exitTimeout, pattern+`$`)
	board.Gone(t)
}

func TestKilledCommandTakesItsTree(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	cmd := proctreeCommand(t, runArgs("--grace 0.1", fixture.ShapeNumber(10).Steps(board)...)...)
	wait := startCommand(t, cmd)
	board.Await(t, fixture.MarkRoot)
	if err := cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	witness.AwaitGone(t, board.Processes()...)
	wait()
}

func TestLogging(t *testing.T) {
	t.Parallel()
	leak := func(flags string) outcome {
		return runProctree(t, runArgs("--settle 0 "+flags, fixture.ShapeNumber(3).Steps(fixture.NewBoard(t))...)...)
	}
	leak("--log-level error").expect(t, 0, `^$`)
	leak("--log-level debug").expect(t, 0, `\[DEBUG\] proctree: `)

	var record struct {
		Level     string `json:"@level"`
		Leftovers []reportProcess
	}
	got := leak("--log-json")
	if err := json.Unmarshal([]byte(got.stderr), &record); err != nil || record.Level != "warn" || len(record.Leftovers) != 1 {
		t.Errorf("stderr = %s (%v), want one warning with one leftover", got.stderr, err)
	}
}

func TestDrawTree(t *testing.T) {
	now := time.Now()
	got := drawTree([]proctree.Process{
		{Pid: 30, Parent: 10, Args: []string{"second"}, Started: now.Add(-time.Second)},
		{Pid: 10, Parent: 5, Args: []string{"root"}, Started: now.Add(-90 * time.Second)},
		{Pid: 40, Parent: 20, Name: "nameless", Started: now},
		{Pid: 20, Parent: 10, Args: []string{"first"}, Started: now.Add(-2 * time.Second)},
		{Pid: 50, Parent: 51, Args: []string{"loop"}},
		{Pid: 51, Parent: 50, Args: []string{"loop"}},
	}, now)
	want := []string{"10  1m30s  root", "  20  2s  first", "    40  0s  [nameless]", "  30  1s  second", "50  ?  loop", "  51  ?  loop"}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestHostileNamesStayText(t *testing.T) {
	processes := []proctree.Process{
		{Pid: 7, Name: "a\x1b[2J\nb", Args: []string{"\x1b]0;title\a", strings.Repeat("é", 1e5)}},
		{Pid: 8, Name: "\r\x1b"},
	}
	for _, line := range slices.Concat(listProcesses(processes), drawTree(processes, time.Now())) {
		if regexp.MustCompile(`[[:cntrl:]\x{FFFD}]`).MatchString(line) || len(line) > 600 {
			t.Errorf("unfit for a terminal: %q", line)
		}
	}
}

func TestLimitThatWasHitIsTold(t *testing.T) {
	options := proctree.Options{Limits: proctree.Limits{Memory: 1536 << 20, Processes: 8}}
	for limit, want := range map[proctree.Limit]string{
		proctree.LimitMemory:    "memory limit of 1.5 GiB",
		proctree.LimitProcesses: "new process at its limit of 8",
	} {
		var stderr strings.Builder
		out := newConsole(rootCommand())
		out.out = &stderr
		end := ending{result: &proctree.Result{LimitHit: limit}}
		end.tell(out, options)
		if hit := newReport(end, 0).LimitHit; !strings.Contains(stderr.String(), want) || hit == nil || *hit != limit {
			t.Errorf("%s: said %q and reported %v", limit, stderr.String(), hit)
		}
	}
}
