//go:build unix

package proctree_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

// killedHost runs the test again in a process of its own, which there starts the
// command and is killed once that has left the mark "ready".
func killedHost(t *testing.T, build func(fixture.Board) *proctree.Cmd) fixture.Board {
	const variable = "CLEANUP_TEST_BOARD"
	if dir := os.Getenv(variable); dir != "" {
		must(t, build(fixture.Board{Dir: dir}).Start())
		time.Sleep(fixture.Lifetime)
		t.FailNow()
	}
	board := fixture.NewBoard(t)
	host := exec.Command(fixture.Path(), "-test.run=^"+t.Name()+"$")
	host.Env = append(os.Environ(), variable+"="+board.Dir)
	must(t, host.Start())
	defer func() { _, _ = host.Process.Kill(), host.Wait() }()
	board.Await(t, "ready")
	return board
}

func TestCleanupFollowsADeadHostsTree(t *testing.T) {
	eachDriver(t, func(t *testing.T, only []proctree.Driver) {
		board := killedHost(t, func(board fixture.Board) *proctree.Cmd {
			cmd := command(fixture.Spawn(fixture.Plain, fixture.IgnoreStop(), board.Mark("ready"), fixture.Hang()), fixture.Hang())
			cmd.Drivers, cmd.Grace, cmd.Cleanup = only, 500*time.Millisecond, cleanups(board.Mark("cleaned"))
			return cmd
		})
		cleanup := board.Await(t, "cleaned")
		witness.Gone(t, board.Marks("ready")...)
		witness.AwaitGone(t, cleanup)
		wantMarks(t, board, "cleaned", 1)
	})
}

func TestCleanupOutlivesItsHost(t *testing.T) {
	t.Parallel()
	board := killedHost(t, func(board fixture.Board) *proctree.Cmd {
		cmd := command()
		cmd.Cleanup = cleanups(board.Mark("ready"), board.After("host dead"), board.Mark("cleaned"))
		return cmd
	})
	must(t, board.Post("host dead"))
	witness.AwaitGone(t, board.Await(t, "cleaned"))
	wantMarks(t, board, "ready", 1)
}

func TestCleanupSharesTheRootsSurroundings(t *testing.T) {
	t.Parallel()
	const text = `a "b" $(c); d`
	cmd := command()
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), "WORD=word")
	cmd.Cleanup = []proctree.Cleanup{{Args: []string{"sh", "-c", `printf %s "$WORD $1" >out`, "sh", text}}}
	must(t, cmd.Run())
	if got, err := os.ReadFile(filepath.Join(cmd.Dir, "out")); string(got) != "word "+text {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestCleanupRunsAsTheRootsUser(t *testing.T) {
	t.Parallel()
	testenv.NeedRoot(t)
	cmd := proctree.Command("true")
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	cmd.Cleanup = []proctree.Cleanup{{Args: []string{"sh", "-c", `test "$(id -u)" = 65534`}}}
	must(t, cmd.Run())
}
