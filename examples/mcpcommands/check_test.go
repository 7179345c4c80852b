package mcpcommands

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/goproctree/go-proctree/examples/internal/mcptest"
	"github.com/goproctree/go-proctree/internal/testkit/witness"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
)

// bin holds proctree and the example servers.
var bin string

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == sdkServer {
		serveSDK(os.Args[2])
		return
	}
	mcptest.Main()
	if bin = os.Getenv(mcptest.BuiltVariable); bin != "" {
		m.Run()
		return
	}
	var err error
	if bin, err = os.MkdirTemp("", "mcpcommands"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(bin)
	build("../..", "./cmd/proctree")
	build("..", "./gosdk-server", "./mcpgo-server")
	m.Run()
}

// build compiles packages of the module in dir into bin.
func build(dir string, packages ...string) {
	cmd := exec.Command("go", append([]string{"build", "-buildvcs=false", "-ldflags=-s", "-o", bin}, packages...)...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		panic(err.Error() + "\n" + string(out))
	}
}

type entry struct {
	Command string   `json:"command"`
	Args    []string `json:"args,omitempty"`
	Cwd     string   `json:"cwd,omitempty"`
}

type report struct {
	Name, Error, Ended string
	OK                 bool
	Tools              []string
	ProtocolVersion    string `json:"protocol_version"`
	StrayLines         int    `json:"stray_lines"`
}

// check runs mcp check on a file of servers, all of which must pass cleanly.
func check(t *testing.T, servers map[string]entry) map[string]report {
	t.Helper()
	reports := reportsOn(t, servers)
	for _, r := range reports {
		if !r.OK || r.StrayLines != 0 {
			t.Errorf("%+v", r)
		}
	}
	return reports
}

func reportsOn(t *testing.T, servers map[string]entry) map[string]report {
	t.Helper()
	config := filepath.Join(t.TempDir(), "mcp.json")
	data, err := json.Marshal(map[string]map[string]entry{"mcpServers": servers})
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(config, data, 0o600); err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command(filepath.Join(bin, "proctree"), "mcp", "check", "--json", "--timeout", "1m", "--config", config).CombinedOutput()
	var reports []report
	if json.Unmarshal(out, &reports) != nil || len(reports) != len(servers) {
		t.Fatalf("%v:\n%s", err, out)
	}
	byName := map[string]report{}
	for _, r := range reports {
		byName[r.Name] = r
	}
	return byName
}

func TestCheckGoServers(t *testing.T) {
	t.Parallel()
	tag := t.TempDir() // an argument that the servers ignore, by which to find them
	gosdk, mcpgo := filepath.Join(bin, "gosdk-server"), filepath.Join(bin, "mcpgo-server")
	for name, r := range check(t, map[string]entry{
		"gosdk":   {Command: gosdk, Args: []string{tag}},
		"mcpgo":   {Command: mcpgo, Args: []string{tag}},
		"relayed": {Command: filepath.Join(bin, "proctree"), Args: []string{"mcp", "run", gosdk, tag}},
	}) {
		if r.ProtocolVersion != "2026-07-28" || !slices.Equal(r.Tools, []string{"echo"}) || !strings.HasSuffix(r.Ended, "status 0") {
			t.Errorf("%s: %+v", name, r)
		}
	}
	if left, err := witness.Find(tag); err != nil || len(left) > 0 {
		t.Errorf("left running: %v, %v", left, err)
	}
}

const sdkServer = "sdk-server"

// serveSDK is a go-sdk server that is pinned to a version, or whose tool returns an array.
func serveSDK(kind string) {
	options, tool := new(mcp.ServerOptions), &mcp.Tool{Name: "list", InputSchema: map[string]any{"type": "object"}}
	if kind == "array" {
		tool.OutputSchema = map[string]any{"type": "array"}
	} else {
		options.SupportedProtocolVersions = []string{kind}
	}
	server := mcp.NewServer(&mcp.Implementation{Name: kind}, options)
	server.AddTool(tool, nil)
	ctx, cancel := context.WithTimeout(context.Background(), fixture.Lifetime)
	defer cancel()
	_ = server.Run(ctx, &mcp.StdioTransport{})
}

func TestCheckTakesTheVersionThatAServerIsPinnedTo(t *testing.T) {
	t.Parallel()
	servers := map[string]entry{}
	for _, version := range []string{"2026-07-28", "2025-11-25", "2024-11-05"} {
		servers[version] = entry{Command: fixture.Path(), Args: []string{sdkServer, version}}
	}
	for version, r := range check(t, servers) {
		if r.ProtocolVersion != version || len(r.Tools) != 1 {
			t.Errorf("%+v", r)
		}
	}
}

// The newest protocol allows such an output, but the server lists it to older clients too.
func TestCheckFailsAnOutputThatOlderClientsDrop(t *testing.T) {
	t.Parallel()
	r := reportsOn(t, map[string]entry{"a": {Command: fixture.Path(), Args: []string{sdkServer, "array"}}})["a"]
	if r.OK || !strings.Contains(r.Error, `tool "list": outputSchema.type`) {
		t.Errorf("%+v", r)
	}
}
