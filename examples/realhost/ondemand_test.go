//go:build realhost && linux

package realhost

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/examples/internal/mcptest"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

func TestMain(m *testing.M) {
	mcptest.Main()
	m.Run()
}

func (u user) configure(command string, args ...string) {
	u.write(".codex/config.toml", fmt.Sprintf("[mcp_servers.notes]\ncommand = %q\nargs = %s\n", command, must(json.Marshal(args))))
}

func (c codex) servers() string {
	return c.ask("mcpServerStatus/list", `"detail": "full"`)
}

func (c codex) wantAnswer(tool, part string) {
	c.Helper()
	if got := c.ask("mcpServer/tool/call", fmt.Sprintf(`"server": "notes", "tool": %q`, tool)); !strings.Contains(got, part) {
		c.Fatalf("%s gave %s, want %q in it", tool, got, part)
	}
}

// Codex tries the new protocol first, and falls back.
func TestAServerOnDemandStartsWhenCodexCallsIt(t *testing.T) {
	for _, version := range []string{mcptest.NewProtocol, mcptest.OldProtocol} {
		t.Run(version, func(t *testing.T) {
			u, board := newUser(t), fixture.NewBoard(t)
			wantStarts := func(want int) {
				t.Helper()
				if got := len(board.Marks("start")); got != want {
					t.Fatalf("the server has started %d times, want %d", got, want)
				}
			}
			server := mcptest.Counted(board, version)
			u.configure(server.Command, server.Args...)
			c := u.openCodex()
			want := c.servers()

			u.configure(filepath.Join(u.home, "proctree"), append([]string{"mcp", "run", "--on-demand", "--", server.Command}, server.Args...)...)
			var starts int
			for range 2 { // the first makes the record
				c.kill()
				starts = len(board.Marks("start"))
				c = u.openCodex()
				if got := c.servers(); got != want || !strings.Contains(got, "name:echo") {
					t.Fatalf("Codex saw\n%s\nand unwrapped\n%s", got, want)
				}
			}
			wantStarts(starts)
			c.wantAnswer("echo", "Echo: hello")
			wantStarts(starts + 1)
			c.wantAnswer("crash", "may have run")
			c.wantAnswer("echo", "Echo: hello")
			wantStarts(starts + 2)
			c.kill()
			witness.AwaitGone(t, must(board.Living())...)
		})
	}
}
