//go:build unix

package run

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

const onlyUp = `^\[run.test\] up\n$`

// with is the flags for a service that runs steps and is ready when it says "up".
func with(steps ...fixture.Step) []string {
	return []string{"--with", "exec " + cmdtest.SelfLine(fixture.Args(steps...)...), "--ready", "log:up"}
}

func TestServicesStartInOrderAndStopInReverse(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	service := func(name string) []string {
		return with(fixture.OnStop(fixture.Print(name+" down\n"), fixture.Exit(0)), board.Mark(name), fixture.Print(name+" up\n"), fixture.Hang())
	}
	got := cmdtest.Run(t, slices.Concat([]string{"run", "--fail-on-leak", "--grace", "20"}, service("db"), service("web"),
		fixture.Argv(fixture.PrintErr("test\n"), fixture.Exit(3)))...)
	got.Expect(t, 3, `^\[run.test\] db up\n\[run.test #2\] web up\ntest\n\[run.test #2\] web down\n\[run.test\] db down\n$`)
	board.Gone(t)
}

func TestServiceInTheBackgroundLasts(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	daemon := fixture.Spawn(fixture.NewSession, board.Mark("daemon"), fixture.Print("up\n"), board.After("ping"), board.Mark("pong"), fixture.Hang())
	cmdtest.Run(t, slices.Concat([]string{"run"}, with(daemon), fixture.Argv(board.Mark("ping"), board.After("pong")))...).Expect(t, 0, onlyUp)
	board.Gone(t)
}

func TestFailedServiceFailsTheRun(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	run := func(flags ...string) cmdtest.Outcome {
		return cmdtest.Run(t, slices.Concat([]string{"run"}, flags, fixture.Argv(board.Mark("command"), fixture.Hang()))...)
	}
	run("--ready", "tcp:1").Expect(t, cmdline.ExitFailure, "must follow the --with")
	run("--with", "true", "--ready", "soon").Expect(t, cmdline.ExitFailure, "log:REGEXP")
	run(with(fixture.Print("no database\n"), fixture.Exit(7))...).Expect(t, cmdline.ExitFailure, `proctree: service .*status 7.*\nproctree: no database`)
	run(append(with(fixture.Hang()), "--timeout", "0.2")...).Expect(t, cmdline.ExitFailure, "not ready for log:up: .*waited 200ms")
	if len(board.Marks("command")) > 0 {
		t.Error("the command ran")
	}
	run(with(fixture.Print("up\n"), board.After("command"), fixture.Print("crash\n"), fixture.Exit(7))...).
		Expect(t, cmdline.ExitFailure, `(?s)proctree: service .*status 7.*proctree: crash`)
	board.Gone(t)
}

func TestServiceIsJudgedWhenItIsStopped(t *testing.T) {
	t.Parallel()
	for _, form := range []string{"%s", "exec %s", "cd / && %s", "A=b %s 3>/dev/null", "(%s)", "while :; do %s; done"} {
		for _, c := range []struct {
			answer fixture.Step
			status cmdline.Status
			said   string
		}{
			{fixture.OnStop(fixture.Exit(0)), 0, onlyUp},
			{fixture.OnStop(fixture.Exit(1)), 0, onlyUp},
			{fixture.OnStop(fixture.Exit(143)), 0, onlyUp},
			{fixture.Do(), 0, onlyUp},
			{fixture.OnStop(fixture.Print("race\n"), fixture.Exit(66)), cmdline.ExitFailure, `(?s)proctree: service .*status 66.*proctree: race`},
			{fixture.OnStop(fixture.Raise(syscall.SIGKILL)), cmdline.ExitFailure, `proctree: service .*(status 137|killed)`},
		} {
			line := fmt.Sprintf(form, cmdtest.SelfLine(fixture.Args(c.answer, fixture.Print("up\n"), fixture.Hang())...))
			cmdtest.Run(t, "run", "--grace", "1h", "--with", line, "--ready", "log:up", "true").Expect(t, c.status, c.said)
		}
	}
}

func TestServiceKilledAfterTheGraceIsNoCrash(t *testing.T) {
	t.Parallel()
	deaf := with(fixture.IgnoreStop(), fixture.Print("up\n"), fixture.Hang())
	cmdtest.Run(t, slices.Concat([]string{"run", "--grace", "0.1"}, deaf, []string{"true"})...).Expect(t, 0, "service .*had to kill 1 process")
}

func TestServiceThatCrashesWhileAnotherStops(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	first := with(fixture.IgnoreStop(), fixture.Print("up\n"), board.After("stopping"), board.Mark("crashing"), fixture.Exit(2))
	second := with(fixture.OnStop(board.Mark("stopping"), board.After("crashing"), fixture.Exit(0)), fixture.Print("up\n"), fixture.Hang())
	cmdtest.Run(t, slices.Concat([]string{"run"}, first, second, []string{"true"})...).Expect(t, cmdline.ExitFailure, "status 2")
}

// Not parallel: a fork while the script is being written would make it busy.
func TestServiceContainerEndsWithTheRun(t *testing.T) {
	docker := filepath.Join(t.TempDir(), "docker")
	const script = `#!/bin/sh
case $1 in
run) echo "$@"; exec sleep 40 ;;
ps) echo abcdef123456 Up ;;
stop) echo "$@" >"$0.stopped" ;;
esac`
	if err := os.WriteFile(docker, []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	run := func(keep, image string) cmdtest.Outcome {
		return cmdtest.Run(t, "run", "--fail-on-leak", "--keep-container="+keep, "--with", docker+" run "+image, "--ready", "log:run", "true")
	}
	run("true", "image").Expect(t, 0, `^\[docker run image\] run image\n$`)
	run("false", "image").Expect(t, 0, `^\[docker run image\] run --label \S+ image\n$`)
	if got, err := os.ReadFile(docker + ".stopped"); !strings.HasSuffix(string(got), " abcdef123456\n") {
		t.Errorf("the container was not stopped: %q, %v", got, err)
	}
}

func TestInterruptLeavesNoService(t *testing.T) {
	t.Parallel()
	for output, last := range map[string]string{"starting\n": "service", "up\n": "command"} {
		board := fixture.NewBoard(t)
		cmd := cmdtest.Command(t, slices.Concat([]string{"run"}, with(board.Mark("service"), fixture.Print(output), fixture.Hang()),
			fixture.Argv(board.Mark("command"), fixture.Hang()))...)
		wait := cmdtest.Start(t, cmd)
		board.Await(t, last)
		cmdtest.Signal(t, cmd, syscall.SIGTERM)
		wait().Expect(t, cmdline.StatusOfSignal(syscall.SIGTERM), "")
		board.Gone(t)
	}
}

func TestDeathLeavesNoService(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	cmd := cmdtest.Command(t, slices.Concat([]string{"run"}, with(board.Mark("service"), fixture.Print("up\n"), fixture.Hang()),
		fixture.Argv(board.Mark("command"), fixture.Hang()))...)
	wait := cmdtest.Start(t, cmd)
	command := board.Await(t, "command")
	cmdtest.Signal(t, cmd, syscall.SIGKILL)
	witness.AwaitGone(t, command, board.Await(t, "service"))
	wait()
}
