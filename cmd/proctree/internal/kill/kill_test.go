package kill_test

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/kill"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

func TestMain(m *testing.M) { cmdtest.Main(m, kill.Command()) }

// start runs steps and then a shape, and returns the root's pid.
func start(t *testing.T, shape int, first ...fixture.Step) (fixture.Board, string) {
	board := fixture.NewBoard(t)
	cmd := fixture.Command(append(first, fixture.ShapeNumber(shape).Steps(board)...)...)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go cmd.Wait() //nolint:errcheck // it is killed
	return board, strconv.Itoa(board.Await(t, fixture.MarkRoot).Pid)
}

func wantListed(t *testing.T, stdout, heading string, processes ...witness.Process) {
	t.Helper()
	if !strings.HasPrefix(stdout, heading) {
		t.Errorf("the output does not begin with %q:\n%s", heading, stdout)
	}
	for _, p := range processes {
		if strings.Count(stdout, fmt.Sprintf("  %d  ", p.Pid)) != 1 {
			t.Errorf("%v is not listed once:\n%s", p, stdout)
		}
	}
}

func TestSeveralTreesAndAMissingOne(t *testing.T) {
	t.Parallel()
	fixture.Bystanders(t)
	first, firstPid := start(t, 2)
	second, secondPid := start(t, 4)
	inner := strconv.Itoa(first.Await(t, "child").Pid)
	got := cmdtest.Run(t, "kill", "--grace", "100ms", inner, firstPid, "1073741824", secondPid, secondPid)
	got.Expect(t, cmdline.ExitFailure, `^proctree: no process has the id 1073741824\n$`)
	ended := regexp.MustCompile(`had to kill .*\n(  .*\n)+`).ReplaceAllString(got.Stdout, "")
	wantListed(t, ended, "ended 3 processes:", append(first.Processes(), second.Processes()...)...)
	first.Gone(t)
	second.Gone(t)
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	for args, message := range map[string]string{
		"":                        "either a pid or --port",
		"4242 --port 9":           "either a pid or --port",
		"--port 9 --yes 4242":     "either a pid or --port",
		"--port 9 -- 4242":        "either a pid or --port",
		"--port 9 1073741824":     "not a port",
		"--port 9,":               "not a port",
		"--port 65536":            "not a port",
		"node":                    `"node" is not a pid`,
		"4294967298":              "not a pid",
		strconv.Itoa(os.Getpid()): "this process descends from it",
	} {
		cmdtest.Run(t, strings.Fields("kill --dry-run "+args)...).Expect(t, cmdline.ExitFailure, message)
	}
}
