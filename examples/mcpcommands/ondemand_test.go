package mcpcommands

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/examples/internal/mcptest"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/mcpstdio"
)

// A trial is the sessions of one SDK with one server, whose starts are counted.
type trial struct {
	*testing.T
	ctx             context.Context // the session's
	sdk             sdk
	board           fixture.Board
	plain, onDemand mcpstdio.Server
	heard           chan string
}

// newTrial's server is [mcptest.Counted] with args. It is on demand through the command.
func newTrial(t *testing.T, sdk sdk, dir string, args ...string) *trial {
	board := fixture.NewBoard(t)
	plain := mcptest.Counted(board, args...)
	plain.Dir, plain.Env, plain.Stderr = dir, ownHome(t), t.Output()
	return &trial{T: t, sdk: sdk, board: board, plain: plain, onDemand: wrapped(plain, "--on-demand")}
}

// ownHome returns variables that put the user's home and cache in a new folder.
func ownHome(t testing.TB) map[string]string {
	home := t.TempDir()
	return map[string]string{"HOME": home, "XDG_CACHE_HOME": home, "LOCALAPPDATA": home, "npm_config_update_notifier": "false"}
}

func wrapped(s mcpstdio.Server, flags ...string) mcpstdio.Server {
	s.Args = slices.Concat([]string{"mcp", "run"}, flags, []string{"--", s.Command}, s.Args)
	s.Command = filepath.Join(bin, "proctree")
	return s
}

// eachTrial runs test with each SDK, through the command and through the library.
func eachTrial(t *testing.T, servers []string, test func(*trial)) {
	t.Parallel()
	for _, server := range servers {
		for _, sdk := range sdks {
			for _, way := range []string{"command", "library"} {
				if way == "library" && !sdk.inGo {
					continue
				}
				t.Run(filepath.Base(server)+"/"+sdk.name+"/"+way, func(t *testing.T) {
					t.Parallel()
					trial := newTrial(t, sdk, "", server)
					if way == "library" {
						trial.onDemand = trial.plain
						trial.onDemand.OnDemand = &mcpstdio.OnDemand{Records: t.TempDir()}
					}
					test(trial)
				})
			}
		}
	}
}

// session runs use between connecting and closing, after which no copy may be left.
func (t *trial) session(s mcpstdio.Server, use func(client)) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), fixture.Lifetime)
	defer cancel()
	t.ctx, t.heard = ctx, make(chan string, 100)
	c := t.sdk.connect(t, s)
	use(c)
	t.must(c.close())
	witness.AwaitGone(t, t.board.Processes()...)
}

func (t *trial) start(s mcpstdio.Server) io.ReadWriteCloser {
	t.Helper()
	conn, err := mcpstdio.Start(t.ctx, s)
	t.must(err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (t *trial) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t *trial) hear(notice string) { t.heard <- notice }

// wantHeard takes the next notices, which may come in any order.
func (t *trial) wantHeard(want ...string) {
	t.Helper()
	for len(want) > 0 {
		select {
		case notice := <-t.heard:
			i := slices.Index(want, notice)
			if i < 0 {
				t.Fatalf("the client heard %q, want %q", notice, want)
			}
			want = slices.Delete(want, i, i+1)
		case <-t.ctx.Done():
			t.Fatalf("the client never heard %q", want)
		}
	}
}

func (t *trial) wantMarks(name string, want int) {
	t.Helper()
	if got := len(t.board.Marks(name)); got != want {
		t.Fatalf("the server marked %q %d times, want %d", name, got, want)
	}
}

func (t *trial) describe(c client) string {
	t.Helper()
	got, err := c.describe()
	t.must(err)
	return got
}

func (t *trial) wantDescription(c client, want string) {
	t.Helper()
	if got := t.describe(c); got != want {
		t.Fatalf("the client saw\n%s\nand unwrapped\n%s", got, want)
	}
}

func (t *trial) wantResult(c client, tool string, parts ...string) {
	t.Helper()
	got, err := c.call(tool)
	for _, part := range parts {
		if err != nil || !strings.Contains(got, part) {
			t.Fatalf("%s gave %s and %v, want %s in it", tool, got, err, part)
		}
	}
}

func TestOnDemandStartsAtTheFirstCall(t *testing.T) {
	eachTrial(t, []string{mcptest.NewProtocol, mcptest.OldProtocol, filepath.Join(bin, "mcpgo-server")}, func(t *trial) {
		var want string
		t.session(t.plain, func(c client) { want = t.describe(c) })
		t.session(t.onDemand, func(c client) { t.wantDescription(c, want) })
		t.session(t.onDemand, func(c client) {
			t.wantDescription(c, want)
			t.wantMarks("start", 2)
			t.wantResult(c, "echo", "Echo: hello")
			t.wantResult(c, "echo", "Echo: hello")
			t.wantDescription(c, want)
		})
		t.wantMarks("start", 3)
	})
}

func TestOnDemandSessionOutlivesACrash(t *testing.T) {
	eachTrial(t, []string{mcptest.NewProtocol, mcptest.OldProtocol}, func(t *trial) {
		t.session(t.onDemand, func(c client) { t.describe(c) })
		t.session(t.onDemand, func(c client) {
			t.describe(c)
			t.wantResult(c, "echo", "Echo: hello")
			t.wantHeard("log error") // with no change of the tools before it
			t.wantResult(c, "ask", "decline", "test-model", rootURI)
			t.must(c.subscribe())

			t.must(t.board.Post("added"))
			_, err := c.call("crash")
			if err == nil || !strings.Contains(err.Error(), "may have run") || !strings.Contains(err.Error(), "out of cheese") {
				t.Fatalf("the crash gave %v", err)
			}

			t.wantResult(c, "echo", "Echo: hello")
			t.wantHeard(toolsChanged, noteUpdated, "log error")
			if got := t.describe(c); !strings.Contains(got, `"added"`) {
				t.Errorf("the new tool is not in %s", got)
			}
			t.wantResult(c, "ask", "decline", "test-model", rootURI)
		})
		t.wantMarks("start", 3)
		t.wantMarks("crash", 1)
	})
}
