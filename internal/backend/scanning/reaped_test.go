//go:build unix

package scanning_test

import (
	"context"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/backends/pgroup"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// The host reaps a long-lived root itself, and stops the tree before the backend has
// seen the exit. Only the root's group ties the orphan to the tree.
func TestStopOvertakesTheNewsOfTheRootsExit(t *testing.T) {
	for name, stop := range map[string]func(driver.Backend, context.Context) error{
		"Terminate": driver.Backend.Terminate, "Kill": driver.Backend.Kill,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tree, _, err := pgroup.Driver{NoMarker: true}.Open(driver.Config{})
			if err != nil {
				t.Fatal(err)
			}
			defer tree.Close()
			board := fixture.NewBoard(t)
			args := append([]string{"sh", "-c", `"$@" &`, "sh"}, fixture.Argv(board.Mark("orphan"), fixture.Hang())...)
			root, err := tree.Start(t.Context(), &driver.Spec{Path: "/bin/sh", Args: args, Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}})
			if err != nil {
				t.Fatal(err)
			}
			orphan := board.Await(t, "orphan")
			time.Sleep(proctable.MaxAbsence)
			if _, err := syscall.Wait4(root, nil, 0, nil); err != nil {
				t.Fatal(err)
			}
			if err := stop(tree, t.Context()); err != nil {
				t.Error(err)
			}
			witness.Gone(t, orphan)
		})
	}
}
