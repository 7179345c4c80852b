//go:build unix

package run

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/signals"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

// The tests may run under nohup or in a script's background. Catching those
// signals gives our children their default actions all the same.
func init() {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-test.") {
		return
	}
	for _, sig := range []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU} {
		if signals.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
}

func TestRootsSignalBecomesTheStatus(t *testing.T) {
	t.Parallel()
	cmdtest.Run(t, cmdtest.RunArgs("", fixture.Raise(syscall.SIGKILL), fixture.Hang())...).Expect(t, 137, `^$`)
}

func TestInterruptIsForwardedOnceAndThenTheTreeIsKilled(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
		t.Run(signals.Name(sig), func(t *testing.T) {
			t.Parallel()
			board := fixture.NewBoard(t)
			cmd := cmdtest.Command(t, cmdtest.RunArgs("--grace 2",
				fixture.Spawn(fixture.NewSession, fixture.On(sig, board.Mark("got")), board.Mark("child"), fixture.Hang()),
				fixture.On(sig, board.Mark("got")), board.After("child"), board.Mark("root"), fixture.Hang())...)
			wait := cmdtest.Start(t, cmd)
			board.Await(t, "root")
			cmdtest.Signal(t, cmd, sig)
			wait().Expect(t, 137, `^proctree: had to kill 2 processes\n(  .*\n){2}$`)
			if got := board.Marks("got"); len(got) != 2 || got[0].Pid == got[1].Pid {
				t.Errorf("the signal reached %v, want each member once", got)
			}
			board.Gone(t)
		})
	}
}

func TestOnlyASecondInterruptCutsAGraceShort(t *testing.T) {
	t.Parallel()
	for _, grace := range []string{"interrupt", "timeout", "leftovers"} {
		t.Run(grace, func(t *testing.T) {
			t.Parallel()
			board := fixture.NewBoard(t)
			tree := fixture.Do(fixture.OnStop(board.Mark("asked")), fixture.On(syscall.SIGUSR1, board.Mark("alive")), board.Mark("ready"), fixture.Hang())
			flags, status := "--grace 1h ", cmdline.Status(137)
			switch grace {
			case "timeout":
				flags, status = flags+"--timeout "+ample().String(), cmdline.ExitTimeout
			case "leftovers":
				flags, status = flags+"--settle 0.2", 0
				tree = fixture.Do(fixture.Spawn(fixture.Plain, tree), board.After("ready"))
			}
			cmd := cmdtest.Command(t, cmdtest.RunArgs(flags, tree)...)
			wait := cmdtest.Start(t, cmd)
			board.Await(t, "ready")
			if grace == "interrupt" {
				cmdtest.Signal(t, cmd, syscall.SIGTERM)
			}
			if board.Await(t, "asked"); grace != "interrupt" {
				cmdtest.Signal(t, cmd, syscall.SIGINT)
				time.Sleep(time.Second) // proctree gives no sign that it has let a signal pass
				cmdtest.Signal(t, cmd, syscall.SIGUSR1)
				board.Await(t, "alive")
			}
			cmdtest.Signal(t, cmd, syscall.SIGTERM)
			wait().Expect(t, status, `had to kill`)
			board.Gone(t)
		})
	}
}

func TestOnlyTheStubbornAreNamedAsKilled(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	cmd := cmdtest.Command(t, cmdtest.RunArgs("--grace 1h", fixture.ShapeNumber(2).Steps(board)...)...)
	wait := cmdtest.Start(t, cmd)
	root := board.Await(t, fixture.MarkRoot)
	cmdtest.Signal(t, cmd, syscall.SIGTERM)
	witness.AwaitGone(t, root, board.Await(t, "child"))
	cmdtest.Signal(t, cmd, syscall.SIGTERM)
	wait().Expect(t, 143, fmt.Sprintf(`(?m)^proctree: had to kill 1 process\n  %d .*\n\z`, board.Await(t, "grandchild").Pid))
	board.Gone(t)
}

func TestInterruptedTreeKeepsNoLeftovers(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	cmd := cmdtest.Command(t, cmdtest.RunArgs("--keep-leftovers --fail-on-leak --settle 1",
		fixture.Spawn(fixture.NoStdio, fixture.On(syscall.SIGHUP), board.Mark("child"), fixture.Hang()), fixture.Hang())...)
	wait := cmdtest.Start(t, cmd)
	board.Await(t, "child")
	cmdtest.Signal(t, cmd, syscall.SIGHUP)
	wait().Expect(t, 129, ``)
	board.Gone(t)
}

func TestOtherSignalsAreOnlyForwarded(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	forwarded := []syscall.Signal{syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGWINCH}
	var steps []fixture.Step
	for _, sig := range forwarded {
		steps = append(steps, fixture.On(sig, board.Mark(signals.Name(sig))))
	}
	cmd := cmdtest.Command(t, cmdtest.RunArgs("--grace 0", append(steps, board.Mark("root"), board.After("SIGWINCH"))...)...)
	wait := cmdtest.Start(t, cmd)
	board.Await(t, "root")
	for _, sig := range forwarded {
		cmdtest.Signal(t, cmd, sig)
		board.Await(t, signals.Name(sig))
	}
	wait().Expect(t, 0, `^$`)
}

func TestIgnoredSignalsStayIgnored(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	cmd := cmdtest.Command(t, cmdtest.RunArgs("--grace 0", fixture.On(syscall.SIGUSR1, fixture.Exit(9)),
		fixture.Raise(syscall.SIGHUP), fixture.Raise(syscall.SIGINT), board.Mark("root"), fixture.Hang())...)
	cmd.Path, cmd.Args = "/bin/sh", slices.Concat([]string{"sh", "-c", `trap '' HUP INT; exec "$@"`, "sh"}, cmd.Args)
	wait := cmdtest.Start(t, cmd)
	board.Await(t, "root")
	for _, sig := range []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGUSR1} {
		cmdtest.Signal(t, cmd, sig)
	}
	wait().Expect(t, 9, `^$`)
}

// A shell ignores it within $(...), where nothing could continue a stopped command.
func TestIgnoredStopStaysIgnored(t *testing.T) {
	if proctable.OS != "linux" {
		t.Skip("this system does not tell of ignored signals")
	}
	t.Parallel()
	cmd := cmdtest.Command(t, "run", "grep", "SigIgn", "/proc/self/status")
	cmd.Path, cmd.Args = "/bin/sh", slices.Concat([]string{"sh", "-c", `trap '' TSTP; exec "$@"`, "sh"}, cmd.Args)
	got := cmdtest.Start(t, cmd)()
	var ignored uint64
	if _, err := fmt.Sscanf(got.Stdout, "SigIgn: %x", &ignored); err != nil || ignored&(1<<(syscall.SIGTSTP-1)) == 0 {
		t.Errorf("got %+v, want SIGTSTP ignored", got)
	}
}

func TestInheritedDescriptorsReachTheRoot(t *testing.T) {
	t.Parallel()
	for _, name := range cmdline.BackendNames() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			drivers, _ := cmdline.ParseBackend(name)
			testenv.NeedDriver(t, drivers[0])
			cmd := cmdtest.Command(t, cmdtest.RunArgs("--backend "+name, fixture.PrintTo(3, "3"), fixture.PrintTo(4, "4"), fixture.PrintTo(9, "9"))...)
			cmd.Path, cmd.Args = "/bin/sh", slices.Concat([]string{"sh", "-c", `exec "$@" 3>&1 4>&1 9>&1`, "sh"}, cmd.Args)
			if got := cmdtest.Start(t, cmd)(); got != (cmdtest.Outcome{Stdout: "349"}) {
				t.Errorf("got %+v, want 349 on stdout", got)
			}
		})
	}
}

func TestQuitGetsAGoProgramsStacks(t *testing.T) {
	t.Parallel()
	cmdtest.Run(t, cmdtest.RunArgs("--grace 20 --signal QUIT --timeout "+ample().String(), fixture.Hang())...).
		Expect(t, cmdline.ExitTimeout, `(?s)^proctree: timed out.*SIGQUIT.*goroutine 1 `)
}

func TestTimeoutWorksWithoutStderr(t *testing.T) {
	t.Parallel()
	for _, state := range []string{"full", "closed"} {
		t.Run(state, func(t *testing.T) {
			t.Parallel()
			r, w, err := os.Pipe()
			if err != nil {
				t.Fatal(err)
			}
			defer r.Close()
			defer w.Close()
			board := fixture.NewBoard(t)
			step := fixture.Flood(2, 16<<20)
			if state == "closed" {
				r.Close()
				step = fixture.Hang()
			}
			cmd := cmdtest.Command(t, cmdtest.RunArgs("--timeout "+ample().String(), board.Mark("root"), step)...)
			cmd.Stderr = w
			cmdtest.Start(t, cmd)().Expect(t, cmdline.ExitTimeout, ``)
			witness.Gone(t, board.Await(t, "root"))
		})
	}
}

func TestNoFatalSignalIsSwallowed(t *testing.T) {
	t.Parallel()
	fatal := []syscall.Signal{syscall.SIGALRM, syscall.SIGVTALRM, syscall.SIGXCPU, syscall.SIGABRT, syscall.SIGTRAP, syscall.SIGSYS}
	if runtime.GOOS == "linux" { // on macOS, Go takes every SIGSEGV for a fault
		fatal = append(fatal, syscall.SIGSEGV, syscall.SIGIO, 16, 35, 40, 64)
	}
	for _, sig := range fatal {
		script := fmt.Sprintf("ulimit -c 0; kill -%d $0; exec sleep 40", sig)
		cmd := cmdtest.Command(t, "run", "sh", "-c", script)
		cmd.Path, cmd.Args = "/bin/sh", slices.Concat([]string{"sh", "-c", `exec "$@" $$`, "sh"}, cmd.Args)
		cmdtest.Start(t, cmd)().Expect(t, cmdline.StatusOfSignal(sig), `^$`)
	}
}

func TestForwardedSignalReachesTheRootAndBeginsNoGrace(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	cmd := cmdtest.Command(t, cmdtest.RunArgs("--grace 0 --forward HUP",
		fixture.Spawn(fixture.Plain, board.Mark("child"), fixture.Hang()),
		fixture.On(syscall.SIGHUP, board.Mark("reloaded")), board.After("child"), board.Mark("root"), fixture.Hang())...)
	wait := cmdtest.Start(t, cmd)
	root := board.Await(t, "root")
	for want := 1; want <= 2; want++ {
		cmdtest.Signal(t, cmd, syscall.SIGHUP)
		witness.Eventually(t, "a reload", func() bool { return len(board.Marks("reloaded")) == want })
	}
	witness.Alive(t, root, board.Await(t, "child"))
	cmdtest.Signal(t, cmd, syscall.SIGTERM)
	wait().Expect(t, 137, `^proctree: had to kill 2 processes\n(  .*\n){2}$`)
}
