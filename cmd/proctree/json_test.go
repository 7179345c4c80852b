package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/console"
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

func TestJSONKeepsANameThatIsAlsoAPassword(t *testing.T) {
	t.Setenv("DB_PASSWORD", "supabase")
	var out strings.Builder
	err := console.PrintJSON(&out, map[string]string{"name": "supabase", "error": "refused supabase"})
	if got := strings.Join(strings.Fields(out.String()), " "); err != nil || got != `{ "error": "refused ${DB_PASSWORD}", "name": "supabase" }` {
		t.Errorf("got %s, %v", got, err)
	}
}
