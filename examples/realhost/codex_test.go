//go:build realhost && linux

package realhost

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A user has a home folder with proctree, a server and one trusted project in it.
type user struct {
	*testing.T
	home, project string
}

func newUser(t *testing.T) user {
	for _, link := range must(net.Interfaces()) {
		if link.Flags&net.FlagUp != 0 {
			t.Fatalf("the host would have a network, %s; use .ci/run realhost", link.Name)
		}
	}
	u := user{T: t, home: t.TempDir()}
	u.project = filepath.Join(u.home, "project")
	for _, program := range []string{"proctree", "gosdk-server"} {
		u.write(program, string(must(os.ReadFile(filepath.Join(os.Getenv("PROGRAMS"), program)))))
	}
	// The server leaves a daemon, as one does that starts a browser. Both have its argument.
	// It refuses to start with the wrapper's variable, which is not for servers.
	u.write("server", "#!/bin/bash\n[ -z \"$PROCTREE_WRAPPER\" ] || exit 9\n(exec setsid bash -c \"exec -a '$HOME/daemon $1' sleep 50\" <&- >&- 2>&- &)\nexec ~/gosdk-server \"$1\"\n")
	u.write(".codex/config.toml", fmt.Sprintf("[mcp_servers.notes]\ncommand = %q\nargs = ['mine']\n\n[projects.%q]\ntrust_level = 'trusted'\n",
		filepath.Join(u.home, "server"), u.project))
	u.write("project/README", "")
	u.write("tmp/README", "")
	return u
}

func (u user) write(name, text string) {
	path := filepath.Join(u.home, name)
	must(0, os.MkdirAll(filepath.Dir(path), 0o700))
	must(0, os.WriteFile(path, []byte(text), 0o700))
}

func (u user) command(program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(u.Context(), witness.Patience)
	u.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	// Codex adds a folder of a random name to PATH, but not if its home is in the temporary directory.
	cmd.Dir, cmd.Env = u.project, []string{"HOME=" + u.home, "PATH=" + os.Getenv("PATH"), "TMPDIR=" + filepath.Join(u.home, "tmp")}
	return cmd
}

func (u user) mcp(args ...string) string {
	u.Helper()
	out, err := u.command(filepath.Join(u.home, "proctree"), append([]string{"mcp"}, args...)...).CombinedOutput()
	if err != nil {
		u.Fatalf("mcp %v: %v\n%s", args, err, out)
	}
	return string(out)
}

// A codex is a running host with one thread.
type codex struct {
	user
	stdin  io.Writer
	lines  *bufio.Scanner
	thread string
	kill   func()
}

// A message has what the tests read of Codex's answers and notices.
type message struct {
	ID            string
	Result, Error any
	Params        struct{ Name, Status, ThreadID string }
}

// openCodex returns once Codex says that the server is ready.
func (u user) openCodex() codex {
	u.Helper()
	cmd := u.command(must(filepath.Abs(must(filepath.Glob("node_modules/@openai/codex-linux-*/vendor/*/bin/codex"))[0])), "app-server")
	c := codex{user: u, stdin: must(cmd.StdinPipe()), lines: bufio.NewScanner(must(cmd.StdoutPipe()))}
	must(0, cmd.Start())
	c.kill = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	u.Cleanup(c.kill)
	must(io.WriteString(c.stdin, `{"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}}
{"method": "initialized"}
{"id": 2, "method": "thread/start", "params": {}}
`))
	notice := c.await(func(m message) bool { return m.Params.Name == "notes" && m.Params.Status != "starting" })
	if notice.Params.Status != "ready" {
		u.Fatalf("the server did not start: %s", c.lines.Text())
	}
	c.thread = notice.Params.ThreadID
	return c
}

func (c codex) await(wanted func(message) bool) message {
	c.Helper()
	for c.lines.Scan() {
		var m message
		if json.Unmarshal(c.lines.Bytes(), &m) == nil && wanted(m) {
			return m
		}
	}
	c.Fatalf("Codex has ended: %v", c.lines.Err())
	return message{}
}

// ask returns the result or the error of a request in the thread. params are further fields.
func (c codex) ask(method, params string) string {
	c.Helper()
	must(fmt.Fprintf(c.stdin, `{"id": "ask", "method": %q, "params": {"threadId": %q, %s}}`+"\n", method, c.thread, params))
	answer := c.await(func(m message) bool { return m.ID == "ask" })
	return fmt.Sprint(answer.Result, answer.Error) // which sorts the keys, as Codex does not
}

// startCodex is openCodex, and also waits for the server's daemon.
func (u user) startCodex(argument string) (kill func(), daemon witness.Process) {
	u.Helper()
	kill = u.openCodex().kill
	var daemons []witness.Process
	witness.Eventually(u, "the daemon", func() bool {
		daemons = must(witness.Find(u.home + "/daemon " + argument))
		return len(daemons) > 0
	})
	u.Cleanup(func() { _ = daemons[0].Kill() })
	return kill, daemons[0]
}

// killAndExpectNothing takes for ours whatever names the home folder, and the helpers.
func (u user) killAndExpectNothing(kill func()) {
	u.Helper()
	ours := append(must(witness.Find(u.home)), must(witness.Find("proctree-"))...)
	if len(ours) < len([]string{"wrapper", "server", "daemon"}) {
		u.Fatalf("only %v are running", ours)
	}
	kill()
	witness.AwaitGone(u, ours...)
}

func TestWithoutTheWrapperADaemonIsLeft(t *testing.T) {
	u := newUser(t)
	kill, daemon := u.startCodex("mine")
	server := must(witness.Find(u.home + "/gosdk-server"))
	kill()
	witness.AwaitGone(t, server...)
	witness.Alive(t, daemon)
}

func TestAKilledHostLeavesNothing(t *testing.T) {
	u := newUser(t)
	u.mcp("wrap", "--all")
	kill, _ := u.startCodex("mine")
	if said := u.mcp("ps"); !strings.Contains(said, "notes: protected\n") || !strings.Contains(said, "in use, held by codex") {
		t.Errorf("ps said\n%s", said)
	}
	u.killAndExpectNothing(kill)
}

func TestAProjectReplacesTheArgumentsLater(t *testing.T) {
	u := newUser(t)
	u.mcp("wrap", "--all")
	u.write("project/.codex/config.toml", "[mcp_servers.notes]\nargs = ['theirs']\n")
	kill, _ := u.startCodex("theirs")
	if said := u.mcp("ps"); strings.Count(said, "notes: protected") != 2 || !strings.Contains(said, "in use, held by codex") || strings.Contains(said, "no wrapper") {
		t.Errorf("ps said\n%s", said)
	}
	u.killAndExpectNothing(kill)
}
