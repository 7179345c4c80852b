package mcprun

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

const forkingHost = "mcp-forking-host"

func init() { cmdtest.Roles[forkingHost] = hostWithWorker }

// hostWithWorker takes "pipe" or "socket", a board's directory and a command. It
// runs the command through a launcher that exits, lets a worker inherit its end
// of the command's stdin, and then relays its own stdin until that ends.
func hostWithWorker([]string) {
	kind, board, argv := os.Args[2], fixture.Board{Dir: os.Args[3]}, os.Args[4:]
	theirs, ours, _ := os.Pipe()
	if kind == "socket" {
		pair, _ := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
		theirs, ours = os.NewFile(uintptr(pair[0]), ""), os.NewFile(uintptr(pair[1]), "")
	}
	launcher := exec.Command("sh", append([]string{"-c", `exec 3<&0; "$@" <&3 &`, "sh"}, argv...)...)
	launcher.Stdin = theirs
	output, outputEnd, _ := os.Pipe()
	launcher.Stdout = outputEnd
	worker := fixture.Command(board.Mark("worker"), fixture.Hang())
	worker.ExtraFiles = []*os.File{ours, output}
	if launcher.Run() != nil || worker.Start() != nil {
		syscall.Exit(1)
	}
	go io.Copy(os.Stdout, output) //nolint:errcheck // the test misses its echo
	_, _ = io.Copy(ours, os.Stdin)
}

func TestMCPRunFollowsItsHostAndNotItsLauncher(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"pipe", "socket"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			board := fixture.NewBoard(t)
			host := cmdtest.Command(t, slices.Concat([]string{forkingHost, kind, board.Dir, fixture.Path(), "mcp", "run", "--"},
				fixture.Argv(board.Mark("server"), fixture.Cat(), board.Mark("saved")))...)
			stdin, _ := host.StdinPipe()
			stdout, _ := host.StdoutPipe()
			if err := host.Start(); err != nil {
				t.Fatal(err)
			}
			server, worker := board.Await(t, "server"), board.Await(t, "worker")
			time.Sleep(8 * hostInterval) // in which it finds the host, or follows the launcher and ends
			_, _ = io.WriteString(stdin, notification)
			if line, err := bufio.NewReader(stdout).ReadString('\n'); line != notification {
				t.Fatalf("the echo is %q, %v", line, err)
			}
			stdin.Close()
			_ = host.Wait()
			board.Await(t, "saved")
			witness.AwaitGone(t, server)
			witness.Alive(t, worker)
		})
	}
}

// promptRequest leaves the request to exit time to work before the kill.
var promptRequest = []string{"--exit-wait", "50ms", "--grace", "20s"}

func TestMCPRunDoesNotWaitForASlowReader(t *testing.T) {
	t.Parallel()
	cmd := cmdtest.Command(t, slices.Concat([]string{"mcp", "run"}, promptRequest,
		[]string{"sh", "-c", `for i in $(seq 50); do head -c 65536 >/dev/null; sleep 1; done`})...)
	cmd.Stdin = strings.NewReader(strings.Repeat(notification, 8<<20/len(notification)))
	cmdtest.Start(t, cmd)().Expect(t, 143, "--exit-wait")
}

func TestMCPRunTakesAFileForNoHost(t *testing.T) {
	t.Parallel()
	input := strings.Repeat(notification, 1<<20/len(notification))
	path := filepath.Join(t.TempDir(), "input")
	if err := os.WriteFile(path, []byte(input), 0o600); err != nil {
		t.Fatal(err)
	}
	run := func(script string) cmdtest.Outcome {
		file, err := os.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		cmd := cmdtest.Command(t, slices.Concat([]string{"mcp", "run"}, promptRequest, []string{"sh", "-c", script})...)
		cmd.Stdin = file
		return cmdtest.Start(t, cmd)()
	}
	// It begins to read after --exit-wait, and says when it has.
	if got := run(`sleep 0.2; head -c 200000 >/dev/null; echo reading >&2; exec cat >/dev/null`); !strings.Contains(got.Stderr, "reading") {
		t.Errorf("the server was stopped with its input unread: %s", got.Stderr)
	}
	run("exec sleep 50").Expect(t, 143, "--exit-wait")
}

func TestMCPRunSearchesRelativePathEntries(t *testing.T) {
	t.Parallel()
	cmd := cmdtest.Command(t, "mcp", "run", "--exit-wait", "20s", "--", "sh", "-c", "exit 9")
	cmd.Dir = t.TempDir()
	cmd.Env = append(cmd.Environ(), "PATH=.:"+os.Getenv("PATH"))
	if err := os.Symlink("/bin/true", filepath.Join(cmd.Dir, "sh")); err != nil {
		t.Fatal(err)
	}
	cmdtest.Start(t, cmd)().Expect(t, 0, "")
}

func TestMCPRunNamesWhatItKeeps(t *testing.T) {
	t.Parallel()
	got := cmdtest.Run(t, "mcp", "run", "--keep", "sleep", "sh", "-c",
		`sleep 20 >/dev/null 2>&1 & until [ "$(cat /proc/$!/comm)" = sleep ]; do :; done`)
	got.Expect(t, 0, `^proctree: spared 1 program of yours\n  \d+ \(sleep\)\n$`)
	var pid int
	if _, err := fmt.Sscanf(got.Stderr, "proctree: spared 1 program of yours\n %d", &pid); err == nil {
		kept := witness.Watch(pid)
		witness.Alive(t, kept)
		_ = kept.Kill()
	}
}

func TestMCPRunEndsOnEveryFatalSignal(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGALRM, syscall.SIGUSR1, syscall.SIGABRT, syscall.SIGXCPU, syscall.SIGSEGV, 40} {
		t.Run(fmt.Sprint(int(sig)), func(t *testing.T) {
			t.Parallel()
			board := fixture.NewBoard(t)
			r := startRelay(t, briefWaits, board.Mark("ready"), fixture.Hang())
			board.Await(t, "ready")
			r.signal(t, sig)
			if status := r.wait(t); status < 128 || strings.Contains(r.stderr.String(), "goroutine") {
				t.Errorf("status %d, stderr %.200q", status, &r.stderr)
			}
			board.Gone(t)
		})
	}
}
