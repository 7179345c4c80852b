// Package mcptest holds what the tests of the MCP examples share.
package mcptest

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v3/process"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/mcpstdio"
)

// A Client is an example client: it starts a server, prints what it learns, and
// closes the server just before it returns.
type Client func(ctx context.Context, server mcpstdio.Server, out io.Writer) error

// BuiltVariable names a directory of programs that are already compiled. Under
// Wine there is no go command.
const BuiltVariable = "PROCTREE_TEST_PROGRAMS"

// Build compiles the example of that name and returns the program's path.
func Build(t testing.TB, name string) string {
	t.Helper()
	file := filepath.Base(name)
	if runtime.GOOS == "windows" {
		file += ".exe"
	}
	if dir := os.Getenv(BuiltVariable); dir != "" {
		return filepath.Join(dir, file)
	}
	path := filepath.Join(t.TempDir(), file)
	build := exec.Command("go", "build", "-buildvcs=false", "-o", path, "github.com/goproctree/go-proctree/examples/"+name)
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", name, err, out)
	}
	return path
}

// GoServers runs client against the example server on each Go SDK.
func GoServers(t *testing.T, client Client) {
	for _, name := range []string{"gosdk-server", "mcpgo-server"} {
		t.Run(name, func(t *testing.T) {
			converse(t, client, mcpstdio.Server{Command: Build(t, name)}, `tools: ["echo"]`, `echo: "Echo: hello"`)
		})
	}
}

// BrokenServer checks that client tells its user why a server did not start.
func BrokenServer(t *testing.T, client Client) {
	server := mcpstdio.Server{Command: fixture.Path(), Args: fixture.Args(fixture.PrintErr("no API key"), fixture.Exit(3)), Stderr: io.Discard}
	err := client(t.Context(), server, io.Discard)
	if err == nil || !strings.Contains(err.Error(), "exit status 3; stderr: no API key") {
		t.Errorf("got %v", err)
	}
}

// ServerEverything runs client against npm's server-everything, which by then
// outlasts the end of its stdin, at the end of a chain that npx starts.
func ServerEverything(t *testing.T, client Client) {
	chain := converse(t, client, npx(t, "@modelcontextprotocol/server-everything"),
		`echo: "Echo: hello"`, `toggle-simulated-logging: "Started simulated`)
	for _, part := range []string{"npm", filepath.Join(".bin", "mcp-server-everything")} {
		if !slices.ContainsFunc(chain, func(p witness.Process) bool { return strings.Contains(p.Name, part) }) {
			t.Errorf("no %s in the chain %v", part, chain)
		}
	}
}

// ServerFilesystem runs client against npm's server-filesystem.
func ServerFilesystem(t *testing.T, client Client) {
	converse(t, client, npx(t, "@modelcontextprotocol/server-filesystem", t.TempDir()), `"read_text_file"`, `"list_directory"`)
}

// npx runs one of the installed peers, and never downloads anything.
func npx(t *testing.T, args ...string) mcpstdio.Server {
	t.Helper()
	peers := filepath.Join("..", "peers")
	if _, err := os.Stat(filepath.Join(peers, "node_modules")); err != nil {
		t.Fatalf("run npm ci in examples/peers first: %v", err)
	}
	return mcpstdio.Server{Command: "npx", Args: append([]string{"--offline", "--no", "--"}, args...), Dir: peers}
}

// converse checks client's output, and that the processes which were running
// while it printed are gone the moment it returns. It returns them.
func converse(t *testing.T, client Client, server mcpstdio.Server, want ...string) []witness.Process {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	out := observer{t: t}
	err := client(ctx, server, &out)
	witness.Gone(t, out.chain...)
	if err != nil || len(out.chain) == 0 {
		t.Fatalf("got %v, with the processes %v", err, out.chain)
	}
	for _, text := range want {
		if !strings.Contains(out.String(), text) {
			t.Errorf("no %s in the output:\n%s", text, &out)
		}
	}
	t.Logf("ended: %v", out.chain)
	return out.chain
}

// An observer is a buffer that notes the test's descendants at each write.
type observer struct {
	strings.Builder
	t     *testing.T
	chain []witness.Process
}

func (o *observer) Write(p []byte) (int, error) {
	for _, proc := range descendants(o.t) {
		member := witness.Watch(int(proc.Pid))
		member.Name, _ = proc.Cmdline() // empty if it has just gone
		ours := !strings.HasPrefix(member.Name, "proctree-") && !strings.Contains(member.Name, "conhost.exe")
		if ours && !slices.Contains(o.chain, member) {
			o.chain = append(o.chain, member)
		}
	}
	return o.Builder.Write(p)
}

// descendants lists the test's. Windows never updates a parent id, so a process
// that is older than its "parent" is the child of an earlier owner of that id.
func descendants(t *testing.T) (found []*process.Process) {
	table, err := process.Processes()
	if err != nil {
		t.Error(err)
	}
	children := make(map[int32][]*process.Process)
	born := make(map[int32]int64)
	for _, proc := range table {
		parent, parentErr := proc.Ppid()
		created, createdErr := proc.CreateTime()
		if parentErr == nil && createdErr == nil {
			children[parent], born[proc.Pid] = append(children[parent], proc), created
		}
	}
	for queue := []int32{int32(os.Getpid())}; len(queue) > 0; queue = queue[1:] {
		parent := queue[0]
		for _, child := range children[parent] {
			if runtime.GOOS != "windows" || born[child.Pid] >= born[parent] {
				found, queue = append(found, child), append(queue, child.Pid)
			}
		}
		delete(children, parent) // ids can form a loop
	}
	return found
}
