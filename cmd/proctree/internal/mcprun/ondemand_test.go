package mcprun

import (
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/mcpfake"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

// startOnDemand makes the handshake with a wrapper whose records are below home.
func startOnDemand(t *testing.T, home string, flags []string, steps ...fixture.Step) (*relayedServer, *mcpfake.Host) {
	t.Helper()
	r := startRelayWith(t, cmdtest.EnvAt(home), append(flags, "--on-demand"), steps...)
	return r, mcpfake.Connect(t, r.stdout, r.stdin)
}

func (r *relayedServer) close(t *testing.T, status int, stderr string) {
	t.Helper()
	r.stdin.Close()
	if got := r.wait(t); got != status || !strings.Contains(r.stderr.String(), stderr) || stderr == "" && r.stderr.Len() > 0 {
		t.Errorf("got status %d and %q, want %d and %q", got, &r.stderr, status, stderr)
	}
}

func TestOnDemand(t *testing.T) {
	t.Parallel()
	home, board := t.TempDir(), fixture.NewBoard(t)
	server := fixture.Do(board.Mark("start"), fixture.ServeMCP(mcpfake.Folder(t.TempDir())))
	for range 2 {
		r, host := startOnDemand(t, home, nil, server)
		answer := host.Ask("tools/list", "{}")
		if r.close(t, 0, ""); answer.Result == nil || len(board.Marks("start")) != 1 {
			t.Fatalf("got %s, after %d starts", answer.Text, len(board.Marks("start")))
		}
	}

	r, host := startOnDemand(t, home, nil, server)
	if crash, next := host.Call("crash"), host.Call("a"); !strings.Contains(crash.Error.Message, "may have run") || next.Pid() == 0 {
		t.Errorf("got %s, and then %s", crash.Text, next.Text)
	}
	r.close(t, 0, "the server ended unexpectedly: exit status 3")
	board.Gone(t)
}

func TestBeingPutToSleepIsNoFailure(t *testing.T) {
	t.Parallel()
	r, host := startOnDemand(t, t.TempDir(), []string{"--idle", "1ms", "--exit-wait", "0", "--grace", "0"}, fixture.ServeMCP(mcpfake.Folder(t.TempDir())), fixture.Hang())
	witness.AwaitGone(t, witness.Watch(host.Call("a").Pid()))
	r.close(t, 0, "stopped the server")
}

func TestOnDemandEndsWithItsWrapper(t *testing.T) {
	t.Parallel()
	for _, sig := range []os.Signal{os.Kill, syscall.SIGTERM} {
		if sig != os.Kill && runtime.GOOS == "windows" {
			continue
		}
		board := fixture.NewBoard(t)
		r, host := startOnDemand(t, t.TempDir(), briefWaits, fixture.ServeMCP(mcpfake.Folder(t.TempDir()), stubbornTree(board)), fixture.Hang())
		host.Call("crash")
		host.Call("work")
		r.signal(t, sig.(syscall.Signal))
		witness.AwaitGone(t, board.Processes()...)
		r.wait(t)
	}
}

func TestOnDemandBadInvocations(t *testing.T) {
	t.Parallel()
	cmdtest.Run(t, "mcp", "run", "--idle", "1m", "x").Expect(t, cmdline.ExitFailure, "--idle needs --on-demand")
	cmd := cmdtest.Command(t, "mcp", "run", "--on-demand", "no-such-server")
	cmd.Env, cmd.Stdin = cmdtest.EnvAt(t.TempDir()), strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"initialize"}`)
	got := cmdtest.Start(t, cmd)()
	if got.Expect(t, cmdline.ExitNotFound, "no-such-server"); !strings.Contains(mcpfake.Parse(got.Stdout).Error.Message, "no-such-server") {
		t.Errorf("the host got %q", got.Stdout)
	}
}
