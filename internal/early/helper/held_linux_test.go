package helper

import (
	"os"
	"syscall"
	"testing"

	"github.com/goproctree/go-proctree/internal/early/cgroupfs"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
)

// /dev/null stands in for a cgroup.kill that misses a process.
func TestLadderOutdoesCgroupKill(t *testing.T) {
	if !testenv.InOwnMounts(t) {
		return
	}
	board := fixture.NewBoard(t)
	member := fixture.Command(fixture.EndFirstThread(board.Mark("thread"), fixture.Hang()))
	cgroup, err := testenv.MakeCgroup()
	if err == nil {
		defer func() { _ = cgroup.Remove() }()
		err = cgroup.Start(member)
	}
	testenv.Need(t, "cgroupv2", err)
	board.Await(t, "thread")
	if err := syscall.Mount(os.DevNull, cgroup.Dir+"/cgroup.kill", "", syscall.MS_BIND, ""); err != nil && !cgroupfs.Missing(err) {
		t.Fatal(err)
	}

	var all endings
	all.beginForDead(&Watch{Cgroup: cgroup.Dir}, holdWatched, findHost())
	all.finish()
	board.Gone(t)
}
