package mcpwrap

import (
	"slices"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/internal/mcpfile"
	"github.com/goproctree/go-proctree/mcpconfig"
)

func TestOnDemand(t *testing.T) {
	u := newUser(t)
	for name, text := range map[string]string{
		".cursor/mcp.json":   `{"mcpServers": {"a": {"command": "npx", "args": ["--on-demand"]}}}`,
		".codex/config.toml": "[mcp_servers.a]\ncommand = 'npx'\nargs = ['--on-demand']\n",
	} {
		path := u.write(name, text)
		for _, step := range []struct {
			command, flags string // flags are the wrapper's afterwards, or "none"
			status         cmdline.Status
			hints          bool
		}{
			{"wrap --idle 5m", "none", cmdline.ExitFailure, false},
			{"wrap --idle 5m --on-demand", "--idle=5m --on-demand", 0, false},
			{"unwrap", "none", 0, false},
			{"wrap --dry-run", "none", 0, true},
			{"wrap", "", 0, true},
			{"wrap", "", 0, true},
			{"wrap --idle 5m --grace 1", "", cmdline.ExitFailure, false},
			{"wrap --on-demand", "--on-demand", 0, false},
			{"wrap", "--on-demand", 0, false},
			{"wrap --idle 5m --keep x", "--on-demand --idle=5m --keep=x", 0, false},
			{"wrap --on-demand --idle 1h", "--on-demand --idle=1h --keep=x", 0, false},
			{"wrap --on-demand=false --idle 2h", "--on-demand --idle=1h --keep=x", cmdline.ExitFailure, false},
			{"wrap --on-demand=false", "--keep=x", 0, false},
			{"unwrap", "none", 0, false},
		} {
			o := u.run(append(strings.Fields(step.command), "--config", path)...)
			if o.Status != int(step.status) || strings.Contains(o.Stdout, "Add --on-demand") != step.hints ||
				strings.Contains(o.Stdout, needsOnDemand) != (step.status != 0) {
				t.Errorf("%s, %s: %+v", name, step.command, o)
			}
			if step.flags == "none" {
				if content(t, path) != text {
					t.Fatalf("%s left\n%s", step.command, content(t, path))
				}
				continue
			}
			entries, err := mcpconfig.Load(path, mcpconfig.Options{})
			must(t, err)
			if got, want := entries[0].Server.Args, strings.Fields("mcp run "+step.flags+" -- npx --on-demand"); !slices.Equal(got, want) {
				t.Fatalf("%s, %s: got %q, want %q", name, step.command, got, want)
			}
		}
	}
}

func TestNoSwitchIsTakenToHaveAValue(t *testing.T) {
	for flag, hasValue := range takesValue() {
		// After a switch, x is the server, and the "--" is its own.
		if server, _ := mcpfile.Wrapped([]string{"proctree", "mcp", "run", flag, "x", "--", "y"}); (server > 0) != hasValue {
			t.Errorf("teach mcpfile.Wrapped %s", flag)
		}
	}
}

func TestAServerThatWasTakenOffDemandByNameStaysSo(t *testing.T) {
	u := newUser(t)
	path := u.write(".cursor/mcp.json", `{"mcpServers": {"a": {"command": "npx"}, "b": {"command": "npx"}}}`)
	for _, step := range []struct {
		args     []string
		onDemand int
	}{
		{[]string{"--on-demand", "--all"}, 2},
		{[]string{"--on-demand=false", "--config", path, "a"}, 1},
		{[]string{"--on-demand", "--idle", "1h", "--all"}, 1},
		{[]string{"--on-demand", "--config", path, "a"}, 2},
		{[]string{"--on-demand=false", "--all"}, 0},
		{[]string{"--on-demand", "--all"}, 2},
	} {
		if o := u.run(append([]string{"wrap"}, step.args...)...); o.Status != 0 || strings.Count(content(t, path), onDemand) != step.onDemand {
			t.Fatalf("%q gave %+v, and\n%s", step.args, o, content(t, path))
		}
	}
}
