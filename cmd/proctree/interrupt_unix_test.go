//go:build unix

package main

import (
	"os"
	"syscall"
	"testing"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

func TestSignalEndsUsThoughOurOutputIsBlocked(t *testing.T) {
	t.Parallel()
	for name, args := range map[string]func(fixture.Board) []string{
		"the list of leftovers": func(board fixture.Board) []string {
			return cmdtest.RunArgs("--settle 0", fixture.Spawn(fixture.Plain, board.Mark("last"), fixture.Hang()), board.After("last"))
		},
		"the report": func(board fixture.Board) []string { return cmdtest.RunArgs("--report /dev/stdout", board.Mark("last")) },
		"the table of mcp check": func(board fixture.Board) []string {
			return append([]string{"mcp", "check"}, fixture.Argv(board.Mark("last"))...)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			board := fixture.NewBoard(t)
			cmd := cmdtest.Command(t, args(board)...)
			full := fullPipe(t)
			cmd.Stdout, cmd.Stderr = full, full
			wait := cmdtest.Start(t, cmd)
			witness.AwaitGone(t, board.Await(t, "last"))
			cmdtest.Signal(t, cmd, syscall.SIGTERM)
			wait().Expect(t, cmdline.ExitFailure, ``)
		})
	}
}

// fullPipe returns a pipe to which any write blocks.
func fullPipe(t *testing.T) *os.File {
	t.Helper()
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close(); w.Close() })
	fd := int(w.Fd())
	if err := syscall.SetNonblock(fd, true); err != nil {
		t.Fatal(err)
	}
	for size := 4096; size > 0; {
		if _, err := syscall.Write(fd, make([]byte, size)); err != nil {
			size /= 2
		}
	}
	if err := syscall.SetNonblock(fd, false); err != nil {
		t.Fatal(err)
	}
	return w
}
