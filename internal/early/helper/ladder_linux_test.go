package helper

import (
	"os"
	"syscall"
	"testing"

	"github.com/goproctree/go-proctree/internal/available"
	"github.com/goproctree/go-proctree/internal/early/cgroupfs"
	"github.com/goproctree/go-proctree/internal/isolate"
	"github.com/goproctree/go-proctree/internal/testcgroup"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
)

// /dev/null stands in for a cgroup.kill that misses a process.
func TestLadderOutdoesCgroupKill(t *testing.T) {
	if !isolate.WithOwnMounts(t) {
		return
	}
	board := fixture.NewBoard(t)
	member := fixture.Command(fixture.EndFirstThread(board.Mark("thread"), fixture.Hang()))
	cgroup, err := testcgroup.Make()
	if err == nil {
		defer func() { _ = cgroup.Remove() }()
		err = cgroup.Start(member)
	}
	switch {
	case err != nil && available.Required("cgroupv2"):
		t.Fatal(err)
	case err != nil:
		t.Skip(err)
	}
	board.Await(t, "thread")
	if err := syscall.Mount(os.DevNull, cgroup.Dir+"/cgroup.kill", "", syscall.MS_BIND, ""); err != nil && !cgroupfs.Missing(err) {
		t.Fatal(err)
	}

	endAll([]victim{newCgroupVictim(&Watch{Cgroup: cgroup.Dir})})
	board.Gone(t)
}
