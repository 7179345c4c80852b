package run

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/windows"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
)

func TestServiceRunsThroughCmdExe(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	line := `"` + strings.Join(fixture.Argv(board.Mark("service"), fixture.Hang()), `" "`) + `"`
	args := append([]string{"run", "--with", "echo ready & " + line, "--ready", "log:ready"}, fixture.Argv(board.After("service"), fixture.Exit(3))...)
	cmdtest.Run(t, args...).Expect(t, 3, "ready")
	board.Gone(t)
}

func TestServiceBehindABatchFileGetsToSave(t *testing.T) {
	testenv.SkipUnderWine(t, "does not deliver CTRL_BREAK")
	t.Parallel()
	board, batch := fixture.NewBoard(t), filepath.Join(t.TempDir(), "start.cmd")
	line := windows.ComposeCommandLine(fixture.Argv(fixture.OnStop(board.Mark("saved"), fixture.Exit(0)), fixture.Print("up\n"), fixture.Hang()))
	if err := os.WriteFile(batch, []byte("@"+strings.ReplaceAll(line, "%", "%%")+"\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := cmdtest.Command(t, append([]string{"run", "--with", `"` + batch + `"`, "--ready", "log:up"}, fixture.Argv(fixture.Exit(0))...)...)
	cmd.SysProcAttr.CreationFlags = windows.CREATE_NO_WINDOW // a console of its own
	if cmdtest.Start(t, cmd)().Expect(t, 0, "up"); len(board.Marks("saved")) != 1 {
		t.Error("the service did not get to save")
	}
}

func TestPtyIsAPseudoConsole(t *testing.T) {
	t.Parallel()
	got := cmdtest.Run(t, cmdtest.RunArgs("--pty", fixture.Print("hello"), fixture.Exit(3))...)
	if got.Expect(t, 3, "^$"); !strings.Contains(got.Stdout, "hello") {
		t.Errorf("stdout = %q", got.Stdout)
	}
}

func TestPtyTakesPipedInputForData(t *testing.T) {
	t.Parallel()
	cmd := cmdtest.Command(t, cmdtest.RunArgs("--pty", fixture.Cat(), fixture.Exit(3))...)
	cmd.Stdin = strings.NewReader("token\n")
	got := cmdtest.Start(t, cmd)()
	if got.Expect(t, 3, "^$"); strings.Count(got.Stdout, "token") != 1 {
		t.Errorf("stdout = %q, want the line copied and not echoed", got.Stdout)
	}
}

func TestAfterRunsThoughProctreeIsKilled(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	after := `"` + strings.Join(fixture.Argv(board.Mark("after")), `" "`) + `"`
	cmd := cmdtest.Command(t, append([]string{"run", "--after", after}, fixture.Argv(board.Mark("root"), fixture.Hang())...)...)
	wait := cmdtest.Start(t, cmd)
	board.Await(t, "root")
	if err := cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	if wait(); len(board.Marks("after")) != 1 {
		t.Errorf("it ran %d times", len(board.Marks("after")))
	}
}

func TestIdleTimeoutKeepsTwoPipesApart(t *testing.T) {
	t.Parallel()
	got := cmdtest.Run(t, cmdtest.RunArgs("--idle-timeout=1m", fixture.Print("out"), fixture.PrintErr("err"))...)
	if got.Expect(t, 0, "^err$"); got.Stdout != "out" {
		t.Errorf("stdout = %q", got.Stdout)
	}
}

func TestReportToADeviceIsNotTakenForStdout(t *testing.T) {
	t.Parallel()
	got := cmdtest.Run(t, cmdtest.RunArgs("--report=NUL", fixture.Print("out"))...)
	if got.Expect(t, 0, "^$"); got.Stdout != "out" {
		t.Errorf("stdout = %q", got.Stdout)
	}
}
