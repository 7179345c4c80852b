package run

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/supervise"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/proctree"
)

func runWithReport(t *testing.T, path string, args []string) cmdtest.Outcome {
	t.Helper()
	return cmdtest.Run(t, append([]string{"run", "--report", path}, args[1:]...)...)
}

func loadReport(t *testing.T, path string) (r report) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &r)
	}
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestReport(t *testing.T) {
	t.Parallel()
	dir, board := filepath.Join(t.TempDir(), "not", "yet made"), fixture.NewBoard(t)
	path := filepath.Join(dir, "report.json")

	runWithReport(t, path, cmdtest.RunArgs("--fail-on-leak --settle 0 --backend polling",
		fixture.Spawn(fixture.NoStdio, board.Mark("child"), fixture.Hang()), board.After("child"),
		fixture.Sleep(500*time.Millisecond), fixture.Exit(3))).Expect(t, cmdline.ExitLeak, `leftover`)
	r := loadReport(t, path)
	if *r.Backend != "polling" || r.ExitCode != 123 || *r.Root.ExitCode != 3 || r.TimedOut || len(r.Leftovers) != 1 {
		t.Fatalf("after a leak: %+v", r)
	}
	if p := r.Leftovers[0]; p.Pid != board.Await(t, "child").Pid || p.Name == "" || p.Started == nil || !strings.Contains(p.Cmdline, "proctree-fixture") {
		t.Errorf("leftover: %+v", p)
	}

	runWithReport(t, path, cmdtest.RunArgs("--timeout 0.1", fixture.Hang())).Expect(t, cmdline.ExitTimeout, `timed out`)
	if r := loadReport(t, path); r.ExitCode != 124 || !r.TimedOut || len(r.AtTimeout) == 0 || len(r.Leftovers) != 0 {
		t.Errorf("after a timeout: %+v", r)
	}

	runWithReport(t, path, []string{"run", "proctree-no-such-command"}).Expect(t, cmdline.ExitNotFound, `no-such-command`)
	if r := loadReport(t, path); r.ExitCode != 127 || r.Error == nil || r.Backend != nil || r.Root != nil {
		t.Errorf("after a failed start: %+v", r)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the directory holds %v, want the report alone", entries)
	}
}

func TestReportFormat(t *testing.T) {
	got, err := json.Marshal(newReport(outcome{Command: []string{"make", "all"}, Directory: "/src", Outcome: supervise.Outcome{Result: &proctree.Result{
		Backend: "pgroup", EndedBy: proctree.StepKill, Duration: 1500 * time.Millisecond,
		Exit:      proctree.Exit{Code: -1, Signal: 9},
		Leftovers: []proctree.Process{{Pid: 7, Parent: 1, Name: "sleep", Args: []string{"sleep", "60"}, Started: time.Unix(86400, 5e8)}},
		Usage:     proctree.Usage{CPUCoverage: proctree.CoveragePartial},
	}}}, 137))
	const want = `{"version":1,"backend":"pgroup","exit_code":137,"error":null,"root":{"exit_code":null,"signal":"SIGKILL"},` +
		`"timed_out":false,"ended_by":"kill","limit_hit":null,"duration_seconds":1.5,"at_timeout":[],` +
		`"leftovers":[{"pid":7,"parent":1,"name":"sleep","cmdline":"sleep 60","started":"1970-01-02T00:00:00.5Z"}],"survivors":[],` +
		`"usage":{"cpu_seconds":0,"cpu_coverage":"partial","peak_memory_bytes":null,"memory_coverage":"unknown","peak_memory_at_most_bytes":null},"command":["make","all"],"directory":"/src",` +
		`"sampled_limits":false,"containers":[],"cut_short":[],"killed":[],"spared":[],"services":[]}`
	if string(got) != want || err != nil {
		t.Errorf("got  %s, %v\nwant %s", got, err, want)
	}
}

func TestUnwritableReportStartsNothing(t *testing.T) {
	t.Parallel()
	dir, board := t.TempDir(), fixture.NewBoard(t)
	for _, path := range []string{dir, dir + "/new/", filepath.Join(fixture.Path(), "below a file", "report.json")} {
		runWithReport(t, path, cmdtest.RunArgs("", board.Mark("started"))).Expect(t, cmdline.ExitFailure, `cannot write the report to `)
	}
	if len(board.Marks("started")) > 0 {
		t.Error("the command was started")
	}
}

func TestKilledRunLeavesNoOldReport(t *testing.T) {
	t.Parallel()
	dir, board := t.TempDir(), fixture.NewBoard(t)
	if err := os.WriteFile(filepath.Join(dir, "report.json"), []byte(`{"exit_code":0}`), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := cmdtest.Command(t, cmdtest.RunArgs("--report report.json", board.Mark("root"), fixture.Hang())...)
	cmd.Dir = dir
	wait := cmdtest.Start(t, cmd)
	board.Await(t, "root")
	if err := cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	wait()
	if entries, _ := os.ReadDir(dir); len(entries) != 0 {
		t.Errorf("the directory holds %v, want nothing", entries)
	}
}

func TestReportThroughLinks(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("links need a privilege, and there is no /dev/stdout")
	}
	t.Parallel()
	dir := t.TempDir()
	link := filepath.Join(dir, "link")
	if err := os.Symlink("target", link); err != nil {
		t.Fatal(err)
	}
	runWithReport(t, link, cmdtest.RunArgs("", fixture.Exit(5))).Expect(t, 5, `^$`)
	if r := loadReport(t, filepath.Join(dir, "target")); r.ExitCode != 5 {
		t.Errorf("the link's target holds %+v", r)
	}
	if got := runWithReport(t, "/dev/stdout", cmdtest.RunArgs("", fixture.Print("first"))); !strings.HasPrefix(got.Stdout, "first{") {
		t.Errorf("got %+v, want the report after the output", got)
	}
}
