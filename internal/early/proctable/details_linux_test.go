//go:build !imitatemacos

package proctable_test

import (
	"testing"

	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

// A member may exit between the two looks that a memory limit takes at it.
func TestAMemberThatHasExitedHoldsNothing(t *testing.T) {
	const earlierSize = 8 << 20
	cmd := fixture.Command(fixture.Exit(0))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	pid := cmd.Process.Pid
	witness.Eventually(t, "a zombie", func() bool { e, _ := proctable.System.Lookup(pid); return e.Dead })
	if got := proctable.MemoryShare(pid, earlierSize); got != 0 {
		t.Errorf("a zombie holds %d bytes", got)
	}
	if err := cmd.Wait(); err != nil {
		t.Fatal(err)
	}
	if got := proctable.MemoryShare(pid, earlierSize); got != 0 {
		t.Errorf("a reaped process holds %d bytes", got)
	}
}
