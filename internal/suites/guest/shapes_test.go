//go:build guest && linux

package guest

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

func TestShapes(t *testing.T) {
	if backend := os.Getenv(insideVariable); backend != "" {
		for _, shape := range fixture.Shapes() {
			t.Run(shape.Name, func(t *testing.T) { clearShape(t, shape, backend) })
		}
		return
	}
	needImage(t, "docker")
	t.Parallel()
	for _, c := range []struct {
		place   place
		backend string
	}{{service(), "cgroupv2"}, {login, "reaper"}, {inContainer, "reaper"}} {
		c.place.expect(t, insideVariable+"="+c.backend+" "+fixture.Path()+" -test.v -test.run=TestShapes", 0, "PASS: TestShapes/host_dies")
	}
}

func clearShape(t *testing.T, shape fixture.Shape, backend string) {
	board := fixture.NewBoard(t)
	report := t.TempDir() + "/report"
	flags := []string{"run", "--settle=0", "--grace=200ms", "--report", report, "--"}
	host := exec.Command("proctree", slices.Concat(flags, fixture.Argv(shape.Steps(board)...))...)
	must(t, host.Start())
	board.Await(t, fixture.MarkRoot)
	if shape.Number == 10 {
		must(t, host.Process.Kill())
		_ = host.Wait()
		witness.AwaitGone(t, board.Processes()...)
		return
	}
	if !shape.RootExits {
		must(t, host.Process.Signal(syscall.SIGTERM))
	}
	_ = host.Wait() // with the root's status
	board.Gone(t)
	if text, err := os.ReadFile(report); !strings.Contains(string(text), `"`+backend+`"`) {
		t.Errorf("want the backend %s, got %s, %v", backend, text, err)
	}
}
