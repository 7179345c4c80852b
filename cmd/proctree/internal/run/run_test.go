package run

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/console"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/supervise"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

func init() {
	cmdtest.Roles["print-args"] = func(args []string) { fmt.Printf("%q", args) }
}

func TestRunIsTransparent(t *testing.T) {
	t.Parallel()
	cmd := cmdtest.Command(t, cmdtest.RunArgs("--fail-on-leak", fixture.Cat(), fixture.PrintErr("oops"), fixture.Exit(42))...)
	cmd.Stdin = strings.NewReader("in")
	if got, want := cmdtest.Start(t, cmd)(), (cmdtest.Outcome{Stdout: "in", Stderr: "oops", Status: 42}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestFlagsEndAtTheCommand(t *testing.T) {
	t.Parallel()
	args := []string{"--timeout", "x", "--", "", " a b ", "-h", "--version", `"$HOME"`}
	for _, start := range [][]string{{"run"}, {"run", "--"}, {"run", "--grace", "1"}} {
		got := cmdtest.Run(t, slices.Concat(start, []string{fixture.Path(), "print-args"}, args)...)
		if want := fmt.Sprintf("%q", args); got.Stdout != want {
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
	cmdtest.Run(t, "run", "proctree-no-such-command").Expect(t, cmdline.ExitNotFound, `^proctree: .*proctree-no-such-command`)
	cmdtest.Run(t, "run", text+".missing").Expect(t, cmdline.ExitNotFound, `text.exe.missing`)
	cmdtest.Run(t, "run", text).Expect(t, cmdline.ExitCannotRun, `text.exe`)
}

func TestLeftoverIsStoppedAndNamed(t *testing.T) {
	t.Parallel()
	for _, d := range proctree.DefaultDrivers() {
		t.Run(d.Name(), func(t *testing.T) {
			t.Parallel()
			testenv.NeedDriver(t, d)
			for flag, status := range map[string]cmdline.Status{"": 0, "--fail-on-leak": cmdline.ExitLeak} {
				board := fixture.NewBoard(t)
				got := cmdtest.Run(t, cmdtest.RunArgs("--settle 0 --backend "+d.Name()+" "+flag, fixture.ShapeNumber(3).Steps(board)...)...)
				got.Expect(t, status, fmt.Sprintf(`^proctree: stopped 1 leftover process\n  %d \(.+\) .*proctree-fixture.*\n$`, board.Await(t, "child").Pid))
				board.Gone(t)
			}
		})
	}
}

func TestMemberThatSettlesIsNeitherLeakNorTimeout(t *testing.T) {
	t.Parallel()
	got := cmdtest.Run(t, cmdtest.RunArgs("--fail-on-leak --settle 20 --timeout "+ample().String(),
		fixture.Spawn(fixture.Plain, fixture.Sleep(ample()+200*time.Millisecond), fixture.Print("late")))...)
	if want := (cmdtest.Outcome{Stdout: "late"}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestKeepLeftovers(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	cmdtest.Run(t, cmdtest.RunArgs("--keep-leftovers --settle 0", fixture.ShapeNumber(3).Steps(board)...)...).Expect(t, 0, `kept 1 leftover`)
	witness.Alive(t, board.Await(t, "child"))
}

func TestTimeoutShowsWhatHung(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	// All ignore the request: whether one that obeyed would be gone in time is up to the machine.
	deaf := func(name string, first ...fixture.Step) fixture.Step {
		return fixture.Do(fixture.IgnoreStop(), fixture.Do(first...), board.Mark(name), fixture.Hang())
	}
	tree := deaf("root", fixture.Spawn(fixture.Plain, deaf("child", fixture.Spawn(fixture.Plain, deaf("grandchild")))))
	got := cmdtest.Run(t, cmdtest.RunArgs("--grace 0.1 --timeout "+ample().String(), tree)...)
	pattern := `^proctree: timed out after ` + ample().String() + `.*\n`
	var pids []string
	for depth, name := range []string{"root", "child", "grandchild"} {
		pids = append(pids, strconv.Itoa(board.Await(t, name).Pid))
		pattern += fmt.Sprintf(` {%d}%s  [\d.]+m?s  .*proctree-fixture.*\n`, 2+2*depth, pids[depth])
	}
	if runtime.GOOS != "windows" { // where all are killed
		pattern += `proctree: had to kill 3 processes\n(  (` + strings.Join(pids, "|") + `) .*\n){3}`
	}
	got.Expect(t, cmdline.ExitTimeout, pattern+`$`)
	board.Gone(t)
}

func TestKilledCommandTakesItsTree(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	cmd := cmdtest.Command(t, cmdtest.RunArgs("--grace 0.1", fixture.ShapeNumber(10).Steps(board)...)...)
	wait := cmdtest.Start(t, cmd)
	board.Await(t, fixture.MarkRoot)
	if err := cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	witness.AwaitGone(t, board.Processes()...)
	wait()
}

func TestLogging(t *testing.T) {
	t.Parallel()
	leak := func(flags string) cmdtest.Outcome {
		return cmdtest.Run(t, cmdtest.RunArgs("--settle 0 "+flags, fixture.ShapeNumber(3).Steps(fixture.NewBoard(t))...)...)
	}
	leak("--log-level error").Expect(t, 0, `^$`)
	leak("--log-level debug").Expect(t, 0, `\[DEBUG\] proctree: `)

	var record struct {
		Level     string `json:"@level"`
		Leftovers []console.Process
	}
	got := leak("--log-json")
	if err := json.Unmarshal([]byte(got.Stderr), &record); err != nil || record.Level != "warn" || len(record.Leftovers) != 1 {
		t.Errorf("stderr = %s (%v), want one warning with one leftover", got.Stderr, err)
	}
}

func TestLimitThatWasHitIsTold(t *testing.T) {
	options := proctree.Options{Limits: proctree.Limits{Memory: 1536 << 20, Processes: 8}}
	for limit, want := range map[proctree.Limit]string{
		proctree.LimitMemory:    "memory limit of 1.5 GiB",
		proctree.LimitProcesses: "new process at its limit of 8",
	} {
		var stderr strings.Builder
		out := console.To(&stderr, hclog.Warn, false)
		end := ending{&request{options: options}, outcome{Outcome: supervise.Outcome{Result: &proctree.Result{LimitHit: limit}}}}
		end.tell(out)
		if hit := newReport(end.outcome, 0).LimitHit; !strings.Contains(stderr.String(), want) || hit == nil || *hit != limit {
			t.Errorf("%s: said %q and reported %v", limit, stderr.String(), hit)
		}
	}
}
