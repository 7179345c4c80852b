package pty_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/exec"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/pty"
)

func startDropIn(t *testing.T, steps ...fixture.Step) (*exec.Cmd, *pty.Terminal) {
	t.Helper()
	cmd := exec.Command(fixture.Path(), fixture.Args(steps...)...)
	term, err := pty.Start(cmd, pty.Size{})
	if err != nil && strings.Contains(err.Error(), "opening a terminal") {
		testenv.Need(t, testenv.Pty, err)
	}
	must(t, err)
	t.Cleanup(func() { must(t, errors.Join(cmd.Tree().Kill(), term.Close())) })
	must(t, term.SetReadDeadline(time.Now().Add(witness.Patience)))
	return cmd, term
}

func TestTheDropInsTerminalEndsWithItsRoot(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	cmd, term := startDropIn(t, fixture.Daemon(fixture.NoStdio, board.Mark("daemon"), fixture.Hang()), board.After("daemon"),
		fixture.IfTerminal(fixture.Print("on a terminal\n")), fixture.Exit(3))
	if text := readAll(t, term); !strings.Contains(text, "on a terminal") {
		t.Errorf("the terminal showed %q", text)
	}
	if exit, ok := errors.AsType[*exec.ExitError](cmd.Wait()); !ok || exit.ExitCode() != 3 {
		t.Errorf("the command ended with %v", cmd.ProcessState)
	}
	witness.Alive(t, board.Await(t, "daemon"))
}

func TestTheDropInsKillEndsTreeAndTerminal(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	cmd, term := startDropIn(t, fixture.ShapeNumber(4).Steps(board)...)
	board.Await(t, fixture.MarkRoot)
	must(t, cmd.Process.Kill())
	board.Gone(t)
	if readAll(t, term); cmd.Wait() == nil {
		t.Error("Wait reports a success")
	}
}
