package cgroupv2_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/backends/cgroupv2"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

// inCgroup runs a script in its tree's cgroup directory, and returns that.
func inCgroup(t *testing.T, script string) (dir string, result *proctree.Result) {
	t.Helper()
	own := witness.Cgroup(os.Getpid())
	cmd := proctree.Command("sh", "-c", `name=$(sed -n 's|^0::.*/||p' /proc/self/cgroup); echo $name; cd $name && `+script)
	cmd.Drivers, cmd.Dir = []proctree.Driver{cgroupv2.Driver{}}, own
	out, err := cmd.Output()
	if cmd.Result() == nil || err != nil && cmd.Result().Exit.Signal == 0 {
		t.Fatalf("%s: %v", script, err)
	}
	return filepath.Join(own, strings.TrimSpace(string(out))), cmd.Result()
}

func TestSpareCgroups(t *testing.T) {
	t.Parallel()
	testenv.NeedDriver(t, cgroupv2.Driver{})
	if !testenv.InOwnProcess(t) {
		return
	}
	parent := scratch(t)
	enter(t, parent)
	*cgroupv2.SpareLife = fixture.Lifetime

	inCgroup(t, ":")
	wantNoChildren(t, parent) // a host's only tree leaves nothing for the guard

	const busy = "i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done"
	first, long := inCgroup(t, busy)
	if second, short := inCgroup(t, ":"); second != first || short.Usage.CPUTime >= long.Usage.CPUTime {
		t.Errorf("%s with %v was followed by %s with %v", first, long.Usage.CPUTime, second, short.Usage.CPUTime)
	}

	const freeze = "echo $$ >../cgroup.procs && echo 1 >cgroup.freeze" // which would hang the next start
	for _, trace := range []string{"mkdir inner", "echo 0 >cgroup.max.depth", "echo 0 >cgroup.max.descendants", "chmod 777 .", "sleep 30 &", freeze} {
		dir, _ := inCgroup(t, trace)
		if _, err := os.Stat(dir); err == nil {
			t.Fatalf("the cgroup was kept after %q", trace)
		}
	}

	// On some kernels, what is cloned into that cgroup afterwards is killed too.
	inCgroup(t, "echo 1 >cgroup.kill || :")
	if _, result := inCgroup(t, ":"); result.Exit.Signal != 0 {
		t.Errorf("the tree after a member's cgroup.kill ended with %v", result.Exit)
	}
	inCgroup(t, "mkdir inner") // uses up the spare
}

func TestSpareCgroupsAreDropped(t *testing.T) {
	t.Parallel()
	testenv.NeedDriver(t, cgroupv2.Driver{})
	if !testenv.InOwnProcess(t) {
		return
	}
	enter(t, scratch(t))
	*cgroupv2.SpareLife = 500 * time.Millisecond
	var spare string
	witness.Eventually(t, "a spare", func() bool {
		spare, _ = inCgroup(t, ":")
		_, err := os.Stat(spare)
		return err == nil
	})
	witness.Eventually(t, "its removal", func() bool {
		_, err := os.Stat(spare)
		return err != nil
	})
}
