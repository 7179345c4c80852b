package run

import (
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
)

func TestServiceRunsThroughCmdExe(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	line := `"` + strings.Join(fixture.Argv(board.Mark("service"), fixture.Hang()), `" "`) + `"`
	args := append([]string{"run", "--with", "echo ready & " + line, "--ready", "log:ready"}, fixture.Argv(board.After("service"), fixture.Exit(3))...)
	cmdtest.Run(t, args...).Expect(t, 3, "ready")
	board.Gone(t)
}

func TestPtyIsAPseudoConsole(t *testing.T) {
	t.Parallel()
	got := cmdtest.Run(t, cmdtest.RunArgs("--pty", fixture.Print("hello"), fixture.Exit(3))...)
	if got.Expect(t, 3, "^$"); !strings.Contains(got.Stdout, "hello") {
		t.Errorf("stdout = %q", got.Stdout)
	}
}
