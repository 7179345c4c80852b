package exec_test

import (
	"os"
	osexec "os/exec"
	"runtime"
	"slices"
	"testing"

	"github.com/goproctree/go-proctree/exec"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

// With hostVariable set to a backend's name, the test binary is a host that runs a
// fixture with its own arguments.
const hostVariable = "EXEC_TEST_HOST"

func TestMain(m *testing.M) {
	name := os.Getenv(hostVariable)
	if name == "" {
		m.Run()
		return
	}
	_ = os.Unsetenv(hostVariable)
	cmd := exec.Command(fixture.Path(), os.Args[2:]...)
	cmd.Options.Drivers = slices.DeleteFunc(proctree.DefaultDrivers(), func(d proctree.Driver) bool { return d.Name() != name })
	if cmd.Run() != nil {
		os.Exit(1)
	}
}

func host(opts proctree.Options, args []string) *osexec.Cmd {
	cmd := osexec.Command(fixture.Path(), append([]string{"host"}, args...)...)
	cmd.Env = append(os.Environ(), hostVariable+"="+opts.Drivers[0].Name())
	return cmd
}

func TestTheHostsDeathEndsTheTree(t *testing.T) {
	eachDriver(t, func(t *testing.T, opts proctree.Options) {
		if runtime.GOOS == "windows" && opts.Drivers[0].Name() == "polling" {
			return // it does not claim DiesWithHost
		}
		board := fixture.NewBoard(t)
		cmd := host(opts, family(board))
		must(t, cmd.Start())
		root, daemon := board.Await(t, "root"), board.Await(t, "daemon")
		must(t, cmd.Process.Kill())
		_ = cmd.Wait() // it was killed
		witness.AwaitGone(t, root, daemon)
	})
}
