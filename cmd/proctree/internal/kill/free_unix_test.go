//go:build linux || darwin

package kill_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

func TestAnotherUsersProcess(t *testing.T) {
	testenv.NeedRoot(t) // and not in parallel: a fork would keep the copy below busy
	board, port := fixture.NewBoard(t), ownPort(t)
	pid := strconv.Itoa(serve(t, board, "tcp", "127.0.0.1:"+port).Pid)
	program, err := os.ReadFile(fixture.Path())
	dir, dirErr := os.MkdirTemp("", "kill")
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "proctree")
	must(t, errors.Join(err, dirErr, os.Chmod(dir, 0o755), os.WriteFile(path, program, 0o755)))
	for arg, message := range map[string]string{
		pid:              `process ` + pid + ` \(.+\): it belongs to another user`,
		"--port=" + port: "does not show you",
	} {
		cmd := cmdtest.Command(t, "kill", arg)
		cmd.Path, cmd.Dir = path, dir
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: 65534, Gid: 65534}
		cmdtest.Start(t, cmd)().Expect(t, cmdline.ExitFailure, message)
	}
	witness.Alive(t, board.Processes()...)
}

// The server is below a wrapper, and binds late. The other port's holder keeps the
// kill from finishing until the restart has begun.
func TestASupervisorIsNamedAndLeft(t *testing.T) {
	board, port, other := fixture.NewBoard(t), ownPort(t), filepath.Join(t.TempDir(), "address")
	server := fixture.SpawnProgram(fixture.Path(), "serve", board.Dir, "tcp", "127.0.0.1:"+port)
	for _, cmd := range []*exec.Cmd{
		fixture.Command(board.Mark("supervisor"), fixture.Respawn(server, fixture.WaitChildren()), fixture.Hang()),
		fixture.Command(fixture.OnStop(board.After("again"), fixture.Exit(0)), fixture.Listen(other), board.Mark("other"), fixture.Hang()),
	} {
		must(t, cmd.Start())
		go cmd.Wait() //nolint:errcheck // the board is swept
	}
	first := []witness.Process{board.Await(t, markOf("tcp", "127.0.0.1:"+port)), board.Await(t, "other")}
	supervisor := board.Await(t, "supervisor")
	address, _ := os.ReadFile(other)
	got := cmdtest.Run(t, "kill", "--grace", "1h", "--port", port, strings.TrimPrefix(string(address), "127.0.0.1:"))
	got.Expect(t, cmdline.ExitFailure, fmt.Sprintf(`port %s is not free: .* by %d \(.*\n.*proctree kill %[2]d\n`, port, supervisor.Pid))
	witness.Gone(t, first...)
	witness.Alive(t, supervisor)
}

func TestAParentsNextJobIsNoRestart(t *testing.T) {
	board, port := fixture.NewBoard(t), ownPort(t)
	parent := exec.Command("sh", "-c", `("$0" serve "$1" tcp "$2"; :); (read line; :); :`, fixture.Path(), board.Dir, "127.0.0.1:"+port)
	input, err := parent.StdinPipe()
	must(t, errors.Join(err, parent.Start()))
	board.Await(t, markOf("tcp", "127.0.0.1:"+port))
	cmdtest.Run(t, "kill", "--port", port).Expect(t, 0, "^$")
	must(t, errors.Join(input.Close(), parent.Wait()))
}
