//go:build unix

package cmdtest

import (
	"os/exec"
	"testing"

	"github.com/creack/pty"

	"github.com/goproctree/go-proctree/internal/testkit/testenv"
)

// Answer runs cmd with a terminal as its stdin and stderr, at which line has been typed.
func Answer(t *testing.T, cmd *exec.Cmd, line string) Outcome {
	t.Helper()
	keyboard, terminal, err := pty.Open()
	testenv.Need(t, testenv.Pty, err)
	defer keyboard.Close()
	defer terminal.Close()
	if _, err := keyboard.WriteString(line + "\n"); err != nil {
		t.Fatal(err)
	}
	cmd.Stdin, cmd.Stderr = terminal, terminal
	return Start(t, cmd)()
}
