//go:build unix

package run

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

func line(steps ...fixture.Step) string { return cmdtest.SelfLine(fixture.Args(steps...)...) }

// describe gives a line to each service of a report.
func describe(r report) (text string) {
	for _, s := range r.Services {
		status := "none"
		if s.Root != nil && s.Root.ExitCode != nil {
			status = fmt.Sprint(*s.Root.ExitCode)
		}
		text += fmt.Sprintln(s.Kind, s.Name, status, *cmp.Or(s.EndedBy, new(proctree.Step("-"))), s.Error != nil)
	}
	return text
}

func TestStepsRunInTheirPlace(t *testing.T) {
	t.Parallel()
	board, path := fixture.NewBoard(t), filepath.Join(t.TempDir(), "report.json")
	daemon := line(fixture.Daemon(fixture.NoStdio, board.Mark("daemon"), board.After("ping"), board.Mark("pong"), fixture.Hang()), board.After("daemon"))
	runWithReport(t, path, slices.Concat([]string{"run", "--fail-on-leak", "--after", "echo last"},
		with(fixture.OnStop(fixture.Print("down"), fixture.Exit(0)), fixture.Print("up\n"), fixture.Hang()),
		[]string{"--before", "printf migrated; " + daemon},
		fixture.Argv(board.Mark("ping"), board.After("pong"), fixture.PrintErr("test\n"), fixture.Exit(3)),
	)).Expect(t, 3, `^\[run.test\] up\n\[printf\] migrated\ntest\n\[run.test\] down\n\[echo\] last\n$`)
	board.Gone(t)
	if got := describe(loadReport(t, path)); got != "with run.test 0 terminate false\nbefore printf 0 terminate false\nafter echo 0 exit false\n" {
		t.Errorf("the report has:\n%s", got)
	}
}

func TestAStepsServerMayBeOutsideItsTree(t *testing.T) {
	t.Parallel()
	outsider, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer outsider.Close()
	_, port, _ := net.SplitHostPort(outsider.Addr().String())
	cmd := cmdtest.Command(t, "run", "--before", "echo started", "--ready", "log:started", "--ready", "tcp:"+port,
		"--ready", "cmd:test -e second || ! touch second", "test", "-e", "second")
	cmd.Dir = t.TempDir()
	cmdtest.Start(t, cmd)().Expect(t, 0, `^\[echo\] started\n$`)
}

func TestFailedStepsFailTheRun(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "report.json")
	got := runWithReport(t, path, []string{"run", "--before", "echo no table; exit 7", "--with", "cat", "--after", "false", "--after", "printf \xff", "echo", "ran"})
	got.Expect(t, cmdline.ExitFailure, `(?s)--before .*status 7.*proctree: no table\nproctree: --after "false": .*status 1\n$`)
	if got.Stdout != "" || !strings.Contains(got.Stderr, "[printf] \xff\n") {
		t.Errorf("got %+v, want no command and both steps after it", got)
	}
	if got := describe(loadReport(t, path)); got != "before echo 7 exit true\nwith cat none - false\nafter false 1 exit true\nafter printf 0 exit false\n" {
		t.Errorf("the report has:\n%s", got)
	}
	cmdtest.Run(t, "run", "--timeout", "0.2", "--before", "sleep 50", "true").Expect(t, cmdline.ExitFailure, "has not finished: waited 200ms")
}

func TestAfterRunsOnceWhenAllIsOver(t *testing.T) {
	t.Parallel()
	for _, d := range proctree.DefaultDrivers() {
		for _, during := range []string{"command", "after"} {
			t.Run(d.Name()+"/killed during "+during, func(t *testing.T) {
				t.Parallel()
				testenv.NeedDriver(t, d)
				board, log := fixture.NewBoard(t), filepath.Join(t.TempDir(), "log")
				slow := fixture.Do(fixture.OnStop(fixture.Sleep(300*time.Millisecond), fixture.Print("stopped\n"), fixture.Exit(0)), board.Mark("service"), fixture.Hang())
				command := []fixture.Step{board.After("service"), board.Mark("command")}
				if during == "command" {
					command = append(command, fixture.Hang())
				}
				cmd := cmdtest.Command(t, slices.Concat([]string{
					"run", "--backend", d.Name(), "--grace", "20", "--with", line(slow) + " >>" + quote(log),
					"--after", line(board.Mark("after"), board.After("killed"), fixture.Print("after\n")) + " >>" + quote(log),
				}, fixture.Argv(command...))...)
				wait := cmdtest.Start(t, cmd)
				board.Await(t, during)
				if err := errors.Join(syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL), board.Post("killed")); err != nil {
					t.Fatal(err)
				}
				witness.AwaitGone(t, board.Await(t, "after"))
				wait() // for the end of stderr, which the step's process holds
				if text, err := os.ReadFile(log); string(text) != "stopped\nafter\n" {
					t.Errorf("the log has %q, %v", text, err)
				}
			})
		}
	}
}

func TestAfterOutlivesAKillOfAllDescendants(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	cmd := cmdtest.Command(t, slices.Concat([]string{"run", "--after", line(board.Mark("after"))}, fixture.Argv(board.Mark("command"), fixture.Hang()))...)
	wait := cmdtest.Start(t, cmd)
	board.Await(t, "command")
	tree, err := proctree.Attach(cmd.Process.Pid, proctree.Options{})
	if err == nil {
		err = errors.Join(tree.Kill(), tree.Close())
	}
	if wait(); err != nil || len(board.Marks("after")) != 1 {
		t.Errorf("it ran %d times: %v", len(board.Marks("after")), err)
	}
}

func TestServiceIsAsInATerminal(t *testing.T) {
	t.Parallel()
	perl, board := testenv.NeedProgram(t, "perl"), fixture.NewBoard(t)
	buffering := quote(perl, "-e", `print "up\n"; <STDIN>; exit 9`) // it also exits when its stdin ends
	cmdtest.Run(t, slices.Concat([]string{"run", "--with", buffering, "--ready", "log:up"},
		fixture.Argv(board.Mark("command"), fixture.Sleep(200*time.Millisecond)))...).Expect(t, 0, `^\[perl\] up\n$`)
}

func TestAnnotations(t *testing.T) {
	t.Parallel()
	const hostile = "50%\n::error::x ##[error]y"
	for want, args := range map[string][]string{
		`::warning title=proctree::stopped . leftover.*50%25\\n::error::x ##\\x5berror\]y`: {"run", "--settle", "0", "sh", "-c", "(sleep 50; :) &", hostile},
		`::error title=proctree::stopped 1 leftover`:                                       cmdtest.RunArgs("--settle 0 --fail-on-leak", fixture.Spawn(fixture.NoStdio, fixture.Hang())),
		`::error title=proctree::timed out`:                                                {"run", "--timeout", "0.1", "sh", "-c", "sleep 50; :", hostile},
		`::error title=proctree::service .*%0Awhy`:                                         {"run", "--with", "echo why; exit 2", "--ready", "log:up", "true"},
	} {
		cmd := cmdtest.Command(t, args...)
		cmd.Env = append(os.Environ(), "GITHUB_ACTIONS=true")
		got := cmdtest.Start(t, cmd)().Stderr
		if commands := regexp.MustCompile(`(?m)^\s*::.*|##\[`).FindAllString(got, -1); len(commands) != 1 || !regexp.MustCompile("^"+want).MatchString(commands[0]) {
			t.Errorf("want one annotation like %s in:\n%s", want, got)
		}
	}
}
