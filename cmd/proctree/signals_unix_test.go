//go:build unix

package main

import (
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/tty"
	"github.com/goproctree/go-proctree/internal/available"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

// The tests may run under nohup or in a script's background. Catching those
// signals gives our children their default actions all the same.
func init() {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-test.") {
		return
	}
	for _, sig := range []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU} {
		if tty.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
}

func sendSignal(t *testing.T, cmd *exec.Cmd, sig syscall.Signal) {
	t.Helper()
	if err := cmd.Process.Signal(sig); err != nil {
		t.Fatal(err)
	}
}

func TestRootsSignalBecomesTheStatus(t *testing.T) {
	t.Parallel()
	runProctree(t, runArgs("", fixture.Raise(syscall.SIGKILL), fixture.Hang())...).expect(t, 137, `^$`)
}

func TestInterruptIsForwardedOnceAndThenTheTreeIsKilled(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
		t.Run(signalName(sig), func(t *testing.T) {
			t.Parallel()
			board := fixture.NewBoard(t)
			cmd := proctreeCommand(t, runArgs("--grace 2",
				fixture.Spawn(fixture.NewSession, fixture.On(sig, board.Mark("got")), board.Mark("child"), fixture.Hang()),
				fixture.On(sig, board.Mark("got")), board.After("child"), board.Mark("root"), fixture.Hang())...)
			wait := startCommand(t, cmd)
			board.Await(t, "root")
			sendSignal(t, cmd, sig)
			wait().expect(t, 137, `^$`)
			if got := board.Marks("got"); len(got) != 2 || got[0].Pid == got[1].Pid {
				t.Errorf("the signal reached %v, want each member once", got)
			}
			board.Gone(t)
		})
	}
}

func TestInterruptDuringAnyGraceKills(t *testing.T) {
	t.Parallel()
	for _, grace := range []string{"interrupt", "timeout", "leftovers"} {
		t.Run(grace, func(t *testing.T) {
			t.Parallel()
			board := fixture.NewBoard(t)
			tree := fixture.Do(fixture.OnStop(board.Mark("asked")), board.Mark("ready"), fixture.Hang())
			flags, status := "--grace 1h ", exitStatus(137)
			switch grace {
			case "timeout":
				flags, status = flags+"--timeout "+ample.String(), exitTimeout
			case "leftovers":
				flags, status = flags+"--settle 0.2", 0
				tree = fixture.Do(fixture.Spawn(fixture.Plain, tree), board.After("ready"))
			}
			cmd := proctreeCommand(t, runArgs(flags, tree)...)
			wait := startCommand(t, cmd)
			board.Await(t, "ready")
			if grace == "interrupt" {
				sendSignal(t, cmd, syscall.SIGTERM)
			}
			board.Await(t, "asked")
			if grace == "leftovers" {
				time.Sleep(time.Second) // the command knows of this grace only by its own clock
			}
			sendSignal(t, cmd, syscall.SIGTERM)
			wait().expect(t, status, ``)
			board.Gone(t)
		})
	}
}

func TestInterruptedTreeKeepsNoLeftovers(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	cmd := proctreeCommand(t, runArgs("--keep-leftovers --fail-on-leak",
		fixture.Spawn(fixture.NoStdio, fixture.On(syscall.SIGHUP), board.Mark("child"), fixture.Hang()), fixture.Hang())...)
	wait := startCommand(t, cmd)
	board.Await(t, "child")
	sendSignal(t, cmd, syscall.SIGHUP)
	wait().expect(t, 129, ``)
	board.Gone(t)
}

func TestOtherSignalsAreOnlyForwarded(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	signals := []syscall.Signal{syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGWINCH}
	var steps []fixture.Step
	for _, sig := range signals {
		steps = append(steps, fixture.On(sig, board.Mark(signalName(sig))))
	}
	cmd := proctreeCommand(t, runArgs("--grace 0", append(steps, board.Mark("root"), board.After("SIGWINCH"))...)...)
	wait := startCommand(t, cmd)
	board.Await(t, "root")
	for _, sig := range signals {
		sendSignal(t, cmd, sig)
		board.Await(t, signalName(sig))
	}
	wait().expect(t, 0, `^$`)
}

func TestIgnoredSignalsStayIgnored(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	cmd := proctreeCommand(t, runArgs("--grace 0", fixture.On(syscall.SIGUSR1, fixture.Exit(9)),
		fixture.Raise(syscall.SIGHUP), fixture.Raise(syscall.SIGINT), board.Mark("root"), fixture.Hang())...)
	cmd.Path, cmd.Args = "/bin/sh", slices.Concat([]string{"sh", "-c", `trap '' HUP INT; exec "$@"`, "sh"}, cmd.Args)
	wait := startCommand(t, cmd)
	board.Await(t, "root")
	for _, sig := range []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGUSR1} {
		sendSignal(t, cmd, sig)
	}
	wait().expect(t, 9, `^$`)
}

func TestInheritedDescriptorsReachTheRoot(t *testing.T) {
	t.Parallel()
	for _, name := range backendNames() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			drivers, _ := parseBackend(name)
			available.OrSkip(t, drivers[0])
			cmd := proctreeCommand(t, runArgs("--backend "+name, fixture.PrintTo(3, "3"), fixture.PrintTo(4, "4"), fixture.PrintTo(9, "9"))...)
			cmd.Path, cmd.Args = "/bin/sh", slices.Concat([]string{"sh", "-c", `exec "$@" 3>&1 4>&1 9>&1`, "sh"}, cmd.Args)
			if got := startCommand(t, cmd)(); got != (outcome{stdout: "349"}) {
				t.Errorf("got %+v, want 349 on stdout", got)
			}
		})
	}
}

func TestQuitGetsAGoProgramsStacks(t *testing.T) {
	t.Parallel()
	runProctree(t, runArgs("--grace 20 --signal QUIT --timeout "+ample.String(), fixture.Hang())...).
		expect(t, exitTimeout, `(?s)^proctree: timed out.*SIGQUIT.*goroutine 1 `)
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
			cmd := proctreeCommand(t, runArgs("--timeout "+ample.String(), board.Mark("root"), step)...)
			cmd.Stderr = w
			startCommand(t, cmd)().expect(t, exitTimeout, ``)
			witness.Gone(t, board.Await(t, "root"))
		})
	}
}
