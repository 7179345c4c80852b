package mcpcheck

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/mcprun"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/mcpstdio"
)

// installProctree returns the path of a wrapper, which the check has no need to run.
func installProctree(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "proctree.exe")
	if err := os.WriteFile(path, nil, 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func wrappedEntry(proctree, words string, steps ...fixture.Step) configEntry {
	return configEntry{Command: proctree, Args: append(strings.Fields(words), fixture.Argv(steps...)...)}
}

func TestMCPCheckLooksThroughTheWrapper(t *testing.T) {
	t.Parallel()
	proctree := installProctree(t)
	messy := func(words string) configEntry {
		board := fixture.NewBoard(t)
		return wrappedEntry(proctree, words, fixture.Print("a banner\nglued"),
			fixture.Spawn(fixture.Plain, board.Mark("child"), fixture.Hang()), board.After("child"), offering("x"))
	}
	twice := messy("mcp run --")
	twice.Args = slices.Concat([]string{"mcp", "run", "--", proctree}, twice.Args)
	relative := messy("mcp run --")
	relative.Args[3] = filepath.Base(fixture.Path())
	relative.Cwd, relative.Env = filepath.Dir(fixture.Path()), map[string]string{"PATH": "."}
	got := checkAsJSON(t, 0, "--config", writeConfig(t, map[string]configEntry{
		"plain":    messy("mcp run --"),
		"flags":    messy("--log-level info mcp run --grace 5 --keep-container --log-json"),
		"demand":   messy("mcp run --on-demand --idle 5m --"),
		"twice":    twice,
		"relative": relative,
	}))
	got["command"] = checkAsJSON(t, 0, append([]string{"--", proctree}, messy("mcp run --").Args...)...)["proctree.exe"]
	for name, r := range got {
		if r.StrayLines != 2 || len(r.Leftovers) != 1 || strings.Contains(r.Note, "mcp run") || !strings.Contains(r.Note, "wrapper") {
			t.Errorf("%s: %+v", name, r)
		}
	}
}

func TestMCPCheckHonoursTheWrappersFlags(t *testing.T) {
	t.Parallel()
	proctree, board := installProctree(t), fixture.NewBoard(t)
	deaf := fixture.Do(fixture.IgnoreStop(), offering("x"), fixture.Hang())
	got := checkAsJSON(t, 1, "--grace", "0", "--config", writeConfig(t, map[string]configEntry{
		"waits": wrappedEntry(proctree, "mcp run --exit-wait 0 --grace 1h --", deaf), // our own flag wins
		"keeps": wrappedEntry(proctree, "mcp run --keep other --keep "+filepath.Base(fixture.Path())+" --",
			fixture.Spawn(fixture.Plain, board.Mark("child"), fixture.Hang()), board.After("child"), offering("x")),
		"caps": wrappedEntry(proctree, "mcp run --max-message 20 --", offering("x")),
	}))
	if r := got["waits"]; !r.OK || r.Ended != "had to be killed" {
		t.Errorf("%+v", r)
	}
	if r := got["keeps"]; !r.OK || len(r.Spared) != 1 || len(r.Leftovers) != 0 {
		t.Errorf("%+v", r)
	}
	if r := got["caps"]; !strings.Contains(r.Error, "longer than 20 bytes") || !strings.Contains(r.Fix, "--max-message") {
		t.Errorf("%+v", r)
	}
}

func TestMCPCheckFailsABrokenWrapper(t *testing.T) {
	t.Parallel()
	proctree, board := installProctree(t), fixture.NewBoard(t)
	server := fixture.Do(board.Mark("started"), offering("x"))
	directory := filepath.Join(t.TempDir(), "proctree")
	if err := os.Mkdir(directory, 0o700); err != nil {
		t.Fatal(err)
	}
	cases := map[string]struct {
		entry      configEntry
		cause, fix string
	}{
		"moved":     {wrappedEntry(filepath.Join(t.TempDir(), "proctree"), "mcp run --", server), "has moved", "run proctree mcp wrap again"},
		"directory": {wrappedEntry(directory, "mcp run --", server), "its wrapper", "run proctree mcp wrap again"},
		"unknown":   {wrappedEntry(proctree, "mcp run --timeout 5 --", server), "not defined: -timeout", "mcp run --help"},
		"help":      {wrappedEntry(proctree, "mcp run --help --", server), "-help", "mcp run --help"},
		"no such":   {wrappedEntry(proctree, "walk mcp run --", server), `unknown command "walk"`, "mcp run --help"},
		"value":     {wrappedEntry(proctree, "mcp run --grace "+testSecret+" --", server), `"${KEY}" for flag -grace`, "mcp run --help"},
		"idle":      {wrappedEntry(proctree, "mcp run --idle 5m --", server), "--idle needs --on-demand", "mcp run --help"},
		"empty":     {configEntry{Command: proctree, Args: []string{"mcp", "run", "--"}}, "no command", "mcp run --help"},
		"no server": {configEntry{Command: proctree, Args: []string{"mcp", "run", "--", "no-such-server"}}, "not found: `no-such-server`", "install it"},
	}
	servers := map[string]configEntry{}
	for name, tc := range cases {
		tc.entry.Env = map[string]string{"KEY": testSecret}
		servers[name] = tc.entry
	}
	got := checkAsJSON(t, 1, "--config", writeConfig(t, servers))
	for name, tc := range cases {
		if r := got[name]; !strings.Contains(r.Error, tc.cause) || !strings.Contains(r.Fix, tc.fix) {
			t.Errorf("%+v\nwant %q and %q", r, tc.cause, tc.fix)
		}
	}
	if len(board.Marks("started")) > 0 {
		t.Error("a server was started that its host could not start")
	}
}

func TestEveryFlagOfTheWrapperReachesTheServer(t *testing.T) {
	const flags = "--on-demand --idle 4 --exit-wait 1 --grace 2 --max-message 3 --backend polling --keep a --keep-nothing --keep-container"
	for _, flag := range mcprun.Command().Flags {
		if name := flag.Names()[0]; !slices.Contains(strings.Fields(flags), "--"+name) {
			t.Errorf("teach behind, and this test, --%s", name)
		}
	}
	tr := &trial{server: mcpstdio.Server{Command: installProctree(t), Args: strings.Fields("mcp run " + flags + " x --grace")}}
	cause, _ := tr.unwrap()
	s := tr.server
	got := fmt.Sprintln(cause, s.ExitWait, s.Grace, s.MaxMessage, s.Drivers[0].Name(), s.Keep, s.KeepNothing, s.KeepContainer, s.Command, s.Args)
	if want := " 1s 2s 3 polling [a] true true x [--grace]\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
