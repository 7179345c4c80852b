//go:build unix

package main

import (
	"os"
	"testing"

	"github.com/creack/pty"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
)

func TestSavedCompletionScriptRunsNothing(t *testing.T) {
	t.Parallel()
	master, terminal, err := pty.Open()
	testenv.Need(t, testenv.Pty, err)
	defer master.Close()
	defer terminal.Close()
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer null.Close()
	for _, streams := range [][2]*os.File{{terminal, null}, {null, terminal}} {
		cmd := cmdtest.Command(t, "run", "true", "--generate-shell-completion")
		cmd.Stdin, cmd.Stderr = streams[0], streams[1]
		cmdtest.Start(t, cmd)().Expect(t, cmdline.ExitFailure, "")
	}
}
