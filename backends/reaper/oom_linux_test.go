//go:build vm

package reaper_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"testing"

	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

// The kernel kills all who share its victim's memory. Run this only in a guest.
func TestHostOutOfMemory(t *testing.T) {
	var cgroup *testenv.Cgroup
	start := func(host *exec.Cmd) (err error) {
		if cgroup, err = testenv.MakeCgroup(); err != nil {
			return err
		}
		t.Cleanup(func() { must(t, cgroup.Remove()) })
		return errors.Join(os.WriteFile(cgroup.Dir+"/memory.max", []byte("200M"), 0), cgroup.Start(host))
	}
	hog := func() { runtime.KeepAlive(bytes.Repeat([]byte{1}, 400<<20)) }
	withDoomedHost(t, start, hog, func(host *exec.Cmd, stubs []witness.Process) {
		err := host.Wait()
		if events, _ := os.ReadFile(cgroup.Dir + "/memory.events"); bytes.Contains(events, []byte("oom_kill 0")) {
			t.Errorf("the host ended with %v, and not for want of memory", err)
		}
		witness.AwaitGone(t, stubs...)
	})
}
