package mcpps

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/internal/procinfo"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/mcpfake"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

// wrapped returns the scene's server behind a wrapper. It ignores the end of its stdin.
func (s *scene) wrapped(flags string) configEntry {
	return configEntry{Command: "proctree", Args: slices.Concat(strings.Fields("mcp run --exit-wait 0 "+flags+" --"), s.argv)}
}

// A session is an entry that the test is the host of.
type session struct {
	stdin   io.WriteCloser
	stdout  io.ReadCloser
	wrapper witness.Process
	server  []witness.Process
}

func (s *scene) command(e configEntry) (*exec.Cmd, session) {
	cmd := exec.CommandContext(s.Context(), fixture.Path(), e.Args...) // it lasts through many commands
	cmd.SysProcAttr = cmdtest.Command(s.T).SysProcAttr
	cmd.Args[0], cmd.Dir, cmd.Env = e.Command, e.Cwd, cmdtest.EnvAt(s.TempDir())
	for name, value := range e.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	stdin, err := cmd.StdinPipe()
	must(s.T, err)
	stdout, err := cmd.StdoutPipe()
	must(s.T, err)
	return cmd, session{stdin: stdin, stdout: stdout}
}

// open starts e and sends it nothing, so that an on-demand wrapper stays asleep.
func (s *scene) open(e configEntry) session {
	cmd, opened := s.command(e)
	must(s.T, cmd.Start())
	s.Cleanup(func() { _ = cmd.Wait() }) // the end of the test has killed it
	opened.wrapper = witness.Watch(cmd.Process.Pid)
	witness.Eventually(s, "the wrapper's command line", func() bool {
		info, _ := procinfo.Describe(cmd.Process.Pid)
		return slices.Equal(info.Args, cmd.Args)
	})
	return opened
}

const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}` + "\n"

// use starts e and its server.
func (s *scene) use(e configEntry) session {
	cmd, used := s.command(e)
	_, err := io.WriteString(used.stdin, initialize)
	must(s.T, err)
	used.server = s.start(cmd)
	used.wrapper = witness.Watch(cmd.Process.Pid)
	return used
}

// wantRestart takes a pattern for each line of the output, in any order.
func (s *scene) wantRestart(args string, status cmdline.Status, lines ...string) {
	s.Helper()
	o := s.run(strings.Fields("restart " + args)...)
	o.Expect(s.T, status, "^$")
	got := strings.Split(strings.TrimSpace(o.Stdout), "\n")
	for _, line := range lines {
		if len(got) != len(lines) || !slices.ContainsFunc(got, regexp.MustCompile(line).MatchString) {
			s.Errorf("restart %s said\n%swant %d lines, one with %s", args, o.Stdout, len(lines), line)
		}
	}
}

func (c session) says(name, what string) string {
	return fmt.Sprintf(`^%s: pid %d\b.*%s`, name, c.wrapper.Pid, what)
}

func (c session) all() []witness.Process { return append(c.server, c.wrapper) }

func (s *scene) listing() (servers []server, total int64) {
	var got struct {
		Servers []server
		Total   int64 `json:"total_memory_bytes"`
	}
	must(s.T, json.Unmarshal([]byte(s.run("ps", "--json").Stdout), &got))
	return got.Servers, got.Total
}

func TestWhatIsAnOnDemandWrapper(t *testing.T) {
	for line, want := range map[string]bool{
		"proctree mcp run --on-demand -- x":                    true,
		"proctree --log-level info mcp run -on-demand x y":     true,
		"proctree mcp run -- x --on-demand":                    false,
		"proctree mcp run x --on-demand -- y":                  false,
		"proctree mcp run --keep --on-demand -- x":             false,
		"proctree mcp run --on-demand --on-demand=false -- x":  false,
		"proctree mcp run -- proctree mcp run --on-demand x":   false,
		"proctree run -- proctree mcp run --on-demand x":       false,
		"proctree mcp check -- proctree mcp run --on-demand x": false,
		"other mcp run --on-demand -- x":                       false,
	} {
		if got := onDemandWrapper(strings.Fields(line)) != nil; got != want {
			t.Errorf("%s: got %v", line, got)
		}
	}
}

func TestRestartEndsOnlyWhatIsOnDemand(t *testing.T) {
	s := newScene(t)
	entry := s.wrapped("--on-demand")
	s.configureAll(map[string]configEntry{"notes": entry, "other": {Command: "no-such-" + s.secret}})
	s.wantRestart("notes other notes", 0, "^notes: not running$", "^other: not running$")

	asleep, first, second := s.open(entry), s.use(entry), s.use(s.wrapped("--on-demand --idle 1h"))
	s.run("restart", "notes", "nots").Expect(t, cmdline.ExitFailure, `no server is named "nots"; your files have notes, other\n`)
	s.run("restart").Expect(t, cmdline.ExitFailure, "give the name")
	witness.Alive(t, first.all()...)

	plain, bare := s.use(s.wrapped("")), s.use(configEntry{Command: s.argv[0], Args: s.argv[1:]})
	const leftAlone = "left alone: it is not on demand.*restart the host"
	s.wantRestart("notes", exitLeftAlone, asleep.says("notes", "asleep"), first.says("notes", "ended 2 processes"), second.says("notes", "ended 2 processes"),
		plain.says("notes", leftAlone), bare.says("notes", leftAlone))
	witness.Gone(t, slices.Concat(first.server, second.server)...)
	witness.Alive(t, slices.Concat(plain.all(), bare.all())...)
	witness.Alive(t, asleep.wrapper, first.wrapper, second.wrapper)
}

func TestASessionGetsANewCopyAfterRestart(t *testing.T) {
	s, folder := newScene(t), mcpfake.Folder(t.TempDir())
	s.argv = fixture.Argv(fixture.Note(s.secret), s.board.Mark("server"), fixture.ServeMCP(folder))
	entry := s.wrapped("--on-demand")
	s.configureAll(map[string]configEntry{"notes": entry})
	opened := s.open(entry)
	host := mcpfake.Connect(t, opened.stdout, opened.stdin)
	old := witness.Watch(host.Call("pid").Pid())
	witness.Alive(t, old)

	s.wantRestart("notes", 0, opened.says("notes", "ended 1 process;"))
	witness.Gone(t, old)
	if answer := host.Call("pid"); answer.Pid() == 0 || len(s.board.Marks("server")) != 2 {
		t.Errorf("got %s, from the servers %v", answer.Text, s.board.Marks("server"))
	}
}

func (s *scene) account(name string) configEntry {
	e := s.wrapped("--on-demand")
	e.Env = map[string]string{"ACCOUNT": name}
	return e
}

func (s *scene) inNewDirectory() configEntry {
	e := s.wrapped("--on-demand")
	e.Cwd = s.TempDir()
	return e
}

// Each pair has a scene of its own, since on a slow machine many commands outlast the fixtures.
func TestRestartTellsNamesApart(t *testing.T) {
	t.Parallel()
	for difference, pair := range map[string]func(*scene) (a, b configEntry){
		"a value":     func(s *scene) (a, b configEntry) { return s.account("work"), s.account("home") },
		"a variable":  func(s *scene) (a, b configEntry) { return s.wrapped("--on-demand"), s.account("work") },
		"a flag":      func(s *scene) (a, b configEntry) { return s.wrapped("--on-demand"), s.wrapped("--on-demand --idle 1h") },
		"a directory": func(s *scene) (a, b configEntry) { return s.wrapped("--on-demand"), s.inNewDirectory() },
	} {
		t.Run(difference, func(t *testing.T) {
			s := newScene(t)
			a, b := pair(s)
			first, second := s.use(a), s.use(b)
			s.configureAll(map[string]configEntry{"a": a, "b": b})
			s.wantRestart("a", 0, first.says("a", "ended"))
			witness.Gone(t, first.server...)
			witness.Alive(t, second.all()...)
			s.wantRestart("b", 0, second.says("b", "ended"))
			witness.Gone(t, second.server...)
		})
	}
}

func TestRestartLeavesWhatTheEntryNoLongerDescribes(t *testing.T) {
	s := newScene(t)
	copies := slices.Concat(s.use(s.account("work")).all(), s.use(s.inNewDirectory()).all(), s.use(s.wrapped("")).all())
	const doubt = "left alone: its variables or directory are not the entry's"
	for _, edited := range []configEntry{s.account("new"), s.inNewDirectory()} {
		s.configureAll(map[string]configEntry{"edited": edited})
		s.wantRestart("edited", exitLeftAlone, doubt, doubt, doubt)
	}
	witness.Alive(t, copies...)
}

func TestRestartOfAPlainEntryBesideOneOnDemand(t *testing.T) {
	s := newScene(t)
	plain, other := s.use(s.wrapped("")), s.use(s.wrapped("--on-demand"))
	s.configureAll(map[string]configEntry{"plain": s.wrapped(""), "other": s.wrapped("--on-demand")})
	s.wantRestart("plain", exitLeftAlone, plain.says("plain", "run 'proctree mcp wrap --on-demand --config .* plain'"))
	s.wantRestart("other", 0, other.says("other", "ended"))
	witness.Alive(t, plain.all()...)
}

func TestRestartOfTwins(t *testing.T) {
	s := newScene(t)
	home := s.use(s.account("home"))
	s.configureAll(map[string]configEntry{"home": s.account("home"), "twin": s.account("home")})
	s.wantRestart("twin", 0, home.says("twin", "which cannot be told from home: ended"))
}

func TestRestartGivesUpInTime(t *testing.T) {
	s := newScene(t)
	entry := s.wrapped("--on-demand --exit-wait 1h")
	s.configureAll(map[string]configEntry{"notes": entry})
	slow := s.use(entry)
	s.wantRestart("--timeout 50ms notes", cmdline.ExitTimeout, slow.says("notes", fmt.Sprintf(`still running: .* %d\b`, slow.server[0].Pid)))
}

func TestPsTellsAccountsApart(t *testing.T) {
	s := newScene(t)
	sessions := map[string]session{"work": s.use(s.account("work")), "home": s.use(s.account("home"))}
	s.configureAll(map[string]configEntry{"work": s.account("work"), "home": s.account("home")})
	servers, _ := s.listing()
	for name, own := range sessions {
		if !slices.ContainsFunc(servers, func(listed server) bool {
			return listed.Name == name && len(listed.Copies) == 1 && listed.Copies[0].Pid == own.wrapper.Pid
		}) {
			t.Errorf("%s is not listed with its own copy alone: %+v", name, servers)
		}
	}
}

func TestPsShowsWhoIsAsleep(t *testing.T) {
	s := newScene(t)
	entry := s.wrapped("--on-demand")
	s.configureAll(map[string]configEntry{"notes": entry, "twin": entry})
	asleep, _, plain := s.open(entry), s.use(entry), s.use(s.wrapped(""))

	servers, total := s.listing()
	for _, c := range servers[0].Copies {
		if c.Asleep != (c.Pid == asleep.wrapper.Pid) || c.OnDemand == (c.Pid == plain.wrapper.Pid) || c.State != inUse {
			t.Errorf("got %+v", c)
		}
		total -= c.Memory
	}
	if !servers[0].OnDemand || len(servers[0].Copies) != 3 || len(servers[1].Copies) != 3 || total != 0 {
		t.Errorf("the total is off by %d, in %+v", total, servers)
	}
	text := s.run("ps").Stdout
	for _, want := range []string{
		"notes: protected, on demand\n",
		fmt.Sprintf(`pid %d, .*, asleep, in use`, asleep.wrapper.Pid),
		fmt.Sprintf(`pid %d, .*; this copy is not on demand`, plain.wrapper.Pid),
		`\nTotal: 3 copies \(1 asleep\), 7 processes, [\d.]+ .iB of memory.\n$`,
	} {
		if !regexp.MustCompile(want).MatchString(text) {
			t.Errorf("ps said\n%swant %s", text, want)
		}
	}
	if o := s.run("clean", "--yes"); o.Stdout != "No orphans were found.\n" {
		t.Errorf("clean said %+v", o)
	}
}

func TestTheTotalCountsAProcessOnce(t *testing.T) {
	inner := &running{Processes: []member{{Pid: 11, Memory: 1}}}
	outer := &running{Processes: []member{{Pid: 10, Memory: 2}, {Pid: 11, Memory: 1}}}
	if processes, memory := usage([]*running{outer, inner}); processes != 2 || memory != 3 {
		t.Errorf("got %d processes and %d bytes", processes, memory)
	}
}

func TestRestartDoesNotWaitForWhatTheWrapperSpares(t *testing.T) {
	s := newScene(t)
	entry := s.wrapped("--on-demand --keep " + filepath.Base(fixture.Path())) // the server's name, and its child's
	s.configureAll(map[string]configEntry{"notes": entry})
	used := s.use(entry)
	if servers, _ := s.listing(); len(servers[0].Copies) != 1 || servers[0].Copies[0].Asleep {
		t.Errorf("got %+v", servers[0].Copies[0])
	}
	s.wantRestart("notes", 0, used.says("notes", "ended 1 process;"))
	witness.Gone(t, used.server[0])
	witness.Alive(t, used.server[1])
}

func TestRestartWithNoWrapperStillDropsTheRecord(t *testing.T) {
	s, home := newScene(t), t.TempDir()
	s.argv = fixture.Argv(fixture.Note(s.secret), s.board.Mark("server"), fixture.ServeMCP(mcpfake.Folder(t.TempDir())))
	entry := s.wrapped("--on-demand")
	s.configureAll(map[string]configEntry{"notes": entry})
	for i, want := range []int{1, 1, 2} {
		if i == 2 {
			cmd := cmdtest.Command(t, "restart", "--config", s.config, "notes")
			cmd.Env = cmdtest.EnvAt(home)
			cmdtest.Start(t, cmd)().Expect(t, 0, "^$")
		}
		cmd, opened := s.command(entry)
		cmd.Env = cmdtest.EnvAt(home)
		must(t, cmd.Start())
		mcpfake.Connect(t, opened.stdout, opened.stdin)
		must(t, errors.Join(opened.stdin.Close(), cmd.Wait()))
		if got := len(s.board.Marks("server")); got != want {
			t.Fatalf("after session %d there have been %d starts, want %d", i, got, want)
		}
	}
}

func TestAnotherPathIsNoOtherEntry(t *testing.T) {
	s := newScene(t)
	entry := s.wrapped("--on-demand")
	asleep := s.open(entry)
	entry.Env = map[string]string{"PATH": t.TempDir()} // as this shell, and not the host's, would fill it in
	s.configureAll(map[string]configEntry{"notes": entry})
	s.wantRestart("notes", 0, asleep.says("notes", "asleep"))
}
