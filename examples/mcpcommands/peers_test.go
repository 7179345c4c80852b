//go:build peers

package mcpcommands

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

// npx runs one of the installed peers, and never downloads anything.
func npx(t testing.TB, args ...string) entry {
	t.Helper()
	peers := absolute(t, "../peers")
	if _, err := os.Stat(filepath.Join(peers, "node_modules")); err != nil {
		t.Fatalf("run npm ci in examples/peers first: %v", err)
	}
	return entry{Command: "npx", Args: append([]string{"--offline", "--no", "--"}, args...), Cwd: peers}
}

func absolute(t testing.TB, path string) string {
	t.Helper()
	abs, err := filepath.Abs(path)
	if err != nil {
		t.Fatal(err)
	}
	return abs
}

func TestCheckNpmServers(t *testing.T) {
	t.Parallel()
	got := check(t, map[string]entry{
		"everything": npx(t, "@modelcontextprotocol/server-everything"),
		"filesystem": npx(t, "@modelcontextprotocol/server-filesystem", t.TempDir()),
	})
	for name, tool := range map[string]string{"everything": "toggle-simulated-logging", "filesystem": "read_text_file"} {
		if r := got[name]; r.ProtocolVersion != "2025-11-25" || !slices.Contains(r.Tools, tool) {
			t.Errorf("%+v", r)
		}
	}
}

// A host is the TypeScript client, in a session with server-everything through
// mcp run.
type host struct {
	cmd            *exec.Cmd
	stdin          io.Closer
	output         *bufio.Scanner
	chain, helpers []witness.Process
}

func startHost(t *testing.T) *host {
	t.Helper()
	server := npx(t, "@modelcontextprotocol/server-everything")
	args := []string{absolute(t, "testdata/client.mjs"), filepath.Join(bin, "proctree"), "mcp", "run", "--", server.Command}
	h := &host{cmd: exec.CommandContext(t.Context(), "node", append(args, server.Args...)...)}
	h.cmd.Dir, h.cmd.Stderr = server.Cwd, os.Stderr
	stdout, err := h.cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if h.stdin, err = h.cmd.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	if err := h.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = h.cmd.Wait()
		for _, p := range h.chain {
			_ = p.Kill() // only a failed test has left any
		}
	})
	h.output = bufio.NewScanner(stdout)
	said := h.readUntil(t, "ready")
	if !strings.Contains(said, "Echo: hello") || !strings.Contains(said, "Started simulated") || strings.Contains(said, "protocol error") {
		t.Errorf("the client said:\n%s", said)
	}

	h.findDescendants(t, witness.Watch(h.cmd.Process.Pid))
	script := filepath.Join(".bin", "mcp-server-everything")
	if len(h.chain) < 3 || !slices.ContainsFunc(h.chain, func(p witness.Process) bool { return strings.Contains(p.Name, script) }) {
		t.Fatalf("the chain %v lacks proctree, npm or the server", h.chain)
	}
	return h
}

func (h *host) readUntil(t *testing.T, line string) (before string) {
	t.Helper()
	for h.output.Scan() {
		if h.output.Text() == line {
			return before
		}
		before += h.output.Text() + "\n"
	}
	t.Fatalf("the client ended before %q:\n%s", line, before)
	return ""
}

func (h *host) findDescendants(t *testing.T, parent witness.Process) {
	t.Helper()
	children, err := parent.Children()
	if err != nil {
		t.Fatal(err)
	}
	for _, child := range children {
		if strings.HasPrefix(child.Name, "proctree-") {
			h.helpers = append(h.helpers, child)
		} else {
			h.chain = append(h.chain, child)
		}
		h.findDescendants(t, child)
	}
}

func TestRunLeavesNothingAfterClose(t *testing.T) {
	t.Parallel()
	h := startHost(t)
	h.stdin.Close()
	h.readUntil(t, "closed")
	witness.Gone(t, h.chain...)
	witness.AwaitGone(t, h.helpers...)
}

func TestRunLeavesNothingAfterTheClientIsKilled(t *testing.T) {
	t.Parallel()
	h := startHost(t)
	if err := h.cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	witness.AwaitGone(t, append(h.chain, h.helpers...)...)
}
