package mcpcheck

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
)

const olderServer = "mcp-older-server"

func init() { cmdtest.Roles[olderServer] = serveOlder }

// serveOlder ignores the probe. It takes the time args[0] to start.
func serveOlder(args []string) {
	delay, _ := time.ParseDuration(args[0])
	time.Sleep(delay)
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		var request struct {
			ID     int
			Method string
		}
		_ = json.Unmarshal(input.Bytes(), &request)
		if request.Method == "initialize" {
			fmt.Print(resultLine(request.ID, `{"protocolVersion":"2024-11-05"}`)) // and ignores tools/list too
		}
	}
}

// codexConfig gives each server the same start-up timeout.
func codexConfig(t *testing.T, limit time.Duration, servers map[string][]string) string {
	t.Helper()
	var text strings.Builder
	for name, args := range servers {
		list, _ := json.Marshal(args)
		fmt.Fprintf(&text, "[mcp_servers.%s]\ncommand = '%s'\nargs = %s\nstartup_timeout_sec = %v\n", name, fixture.Path(), list, limit.Seconds())
	}
	path := filepath.Join(t.TempDir(), "config.toml")
	if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestMCPCheckFailsAServerThatMissesItsHostsLimit(t *testing.T) {
	t.Parallel()
	const limit = 50 * time.Millisecond
	for name, r := range checkAsJSON(t, 1, "--timeout", cmdtest.Ample.String(), "--config", codexConfig(t, limit, map[string][]string{
		"slow":   fixture.Args(fixture.Sleep(2*limit), offering("x")),
		"older":  {olderServer, (2 * limit).String()},
		"lists":  fixture.Args(fixture.Print(resultLine(1, discovery)), fixture.Sleep(time.Second), fixture.Print(toolsLine("x")), fixture.Drain()),
		"silent": fixture.Args(fixture.Drain()),
	})) {
		if r.OK || !strings.Contains(r.Error, "its host waits only 50ms") || !strings.Contains(r.Fix, "startup_timeout_sec") ||
			(name == "silent") != strings.Contains(r.Error, "timed out after "+cmdtest.Ample.String()) {
			t.Errorf("%+v", r)
		}
	}
}

// The server is still starting while we wait for the probe's answer, so that wait is not ours.
// The timeout is too short for two sessions.
func TestMCPCheckFailsASlowServerThatIgnoresTheProbe(t *testing.T) {
	t.Parallel()
	start := optionalAnswerTimeout + time.Second
	config := codexConfig(t, start-time.Second/2, map[string][]string{"older": {olderServer, start.String()}})
	timeout := 2*start + optionalAnswerTimeout/2
	if r := checkAsJSON(t, 1, "--timeout", timeout.String(), "--config", config)["older"]; !strings.Contains(r.Error, "its host waits only") {
		t.Errorf("%+v", r)
	}
}

func TestMCPCheckDoesNotCountItsOwnWaits(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("under Wine a start can take as long as those waits")
	}
	config := codexConfig(t, optionalAnswerTimeout, map[string][]string{"older": {olderServer, "0s"}})
	if r := checkAsJSON(t, 0, "--config", config)["older"]; *r.StartupSeconds >= optionalAnswerTimeout.Seconds() {
		t.Errorf("it took %v s", *r.StartupSeconds)
	}
}

func TestLimits(t *testing.T) {
	const s = time.Second
	for _, tc := range []struct {
		given         *time.Duration
		host, timeout time.Duration
	}{
		{nil, 0, 30 * s},
		{nil, 10 * s, 30 * s},
		{nil, 30 * s, 45 * s},
		{nil, 120 * s, 180 * s},
		{nil, math.MaxInt64, math.MaxInt64 - 1},
		{new(5 * s), 120 * s, 5 * s},
		{new(60 * s), 10 * s, 60 * s},
		{new(0 * s), 10 * s, 0},
	} {
		if got := limitsFor(tc.given, tc.host); got.timeout != tc.timeout || got.host != tc.host || got.second <= 0 {
			t.Errorf("got %+v, want %+v", got, tc)
		}
	}
}
