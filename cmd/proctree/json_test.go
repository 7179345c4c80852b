package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
)

// JSON itself lets these through: the one-byte CSI, DEL, a right-to-left
// override, and an invisible character beyond 16 bits.
const steering = "\u009b\x7f\u202e\U000e0041"

func TestJSONCannotSteerATerminal(t *testing.T) {
	t.Parallel()
	name := "é" + steering
	config := filepath.Join(t.TempDir(), "mcp.json")
	if err := os.WriteFile(config, []byte(`{"mcpServers": {"`+name+`": {"disabled": true}}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	check := cmdtest.Run(t, "mcp", "check", "--json", "--config", config).Stdout
	log := cmdtest.Run(t, "--log-json", "mcp", "check", "--config", config, "other").Stderr
	for _, text := range []string{check, log} {
		if strings.ContainsAny(text, steering) || !strings.Contains(text, "é") {
			t.Errorf("got %+q", text)
		}
	}
	var reports []struct{ Name string }
	if err := json.Unmarshal([]byte(check), &reports); err != nil || len(reports) != 1 || reports[0].Name != name {
		t.Errorf("%+q does not decode to the name: %v", check, err)
	}
}
