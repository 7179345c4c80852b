//go:build unix

package proctreetest

import (
	"os"
	osexec "os/exec"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/proctree"
)

func removeStamp(pid int) { _ = proctable.PutStamp(pid, 0) } // only Linux has any

func TestALeakedHostsChildIsAskedOnce(t *testing.T) {
	r := play(t, false, func(t *testing.T) {
		if os.Getenv(copyVariable) != "" {
			saver := fixture.Args(fixture.OnStop(played.Mark("asked")), played.Mark("saver"), played.After("asked"), fixture.Sleep(time.Second))
			must(t, proctree.Command(fixture.Path(), saver...).Run())
			return
		}
		FailOnLeaks(t)
		inner := osexec.Command(os.Args[0], os.Args[1:]...)
		inner.Env = append(os.Environ(), copyVariable+"=1")
		must(t, inner.Start())
		played.Await(t, "saver")
	})
	if r != nil {
		if r.wantEnded("saver"); len(r.Marks("asked")) != 1 {
			t.Errorf("it was asked %d times", len(r.Marks("asked")))
		}
	}
}
