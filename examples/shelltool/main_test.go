//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

const serverVariable = "SHELLTOOL_TEST_SERVER"

func TestMain(m *testing.M) {
	if os.Getenv(serverVariable) != "" {
		main()
		return
	}
	m.Run()
}

// The client starts the server with plain os/exec, so only the server ends its jobs.
func TestWithTheOfficialClient(t *testing.T) {
	server := exec.Command(os.Args[0])
	server.Env = append(os.Environ(), serverVariable+"=1")
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: server}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	call := func(tool string, arguments map[string]any) string {
		t.Helper()
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
		if err != nil {
			t.Fatal(err)
		}
		return result.Content[0].(*mcp.TextContent).Text
	}
	expect := func(text, pattern string) []string {
		t.Helper()
		match := regexp.MustCompile(`(?s)` + pattern).FindStringSubmatch(text)
		if match == nil {
			t.Fatalf("got %.300q, want a match for %s", text, pattern)
		}
		return match
	}
	background := func(command string) witness.Process {
		t.Helper()
		pid, _ := strconv.Atoi(expect(call("run", map[string]any{"command": command + " & echo $!"}), `^(\d+)\n.*job \d runs on`)[1])
		return witness.Watch(pid)
	}

	expect(call("run", map[string]any{"command": "echo out; echo err >&2; exit 3"}), `^out\nerr\n\n\[exit status 3\]$`)
	expect(call("run", map[string]any{"command": "yes | head -n 5000000"}), `\.\.\. 9983616 bytes dropped`)
	expect(call("run", map[string]any{"command": "sleep 50", "timeout": 0.1}), `stopped: context deadline exceeded`)

	signal := filepath.Join(t.TempDir(), "go")
	first := background("(for i in $(seq 400); do [ -e '" + signal + "' ] && break; sleep 0.1; done; echo later; sleep 15)")
	second := background("sleep 50")
	expect(call("jobs", nil), `job 1: .*job 2: .*`+strconv.Itoa(second.Pid))
	if err := os.WriteFile(signal, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	witness.Eventually(t, "the job's output", func() bool { return strings.Contains(call("read", map[string]any{"job": 1}), "later") })
	expect(call("stop", map[string]any{"job": 1}), `job 1 stopped`)
	witness.Gone(t, first)
	expect(call("read", map[string]any{"job": 1}), `there is no job 1`)

	witness.Alive(t, second)
	if err := server.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	witness.AwaitGone(t, second)
}
