//go:build unix

package mcpps

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/mcpstdio"
)

func writeScript(t *testing.T, dir, name, text string) string {
	path := filepath.Join(dir, name)
	must(t, os.WriteFile(path, []byte(text), 0o700))
	return path
}

func shellWords(argv []string) string { return "'" + strings.Join(argv, "' '") + "'" }

func TestAServerBehindAShellIsOnlyOffered(t *testing.T) {
	for name, test := range map[string]struct {
		command func(s *scene) []string
		inUse   state
	}{
		"a command": {func(s *scene) []string {
			return []string{"/bin/sh", "-ec", "export A=b; exec " + shellWords(s.argv) + " 2>/dev/null"}
		}, suspect},
		"a script": {func(s *scene) []string {
			return append([]string{writeScript(s.T, s.TempDir(), "start", "#!/bin/sh\nexec "+shellWords(s.argv[:1])+` "$@"`)}, s.argv[1:]...)
		}, suspect},
		"a variable": {func(s *scene) []string {
			return []string{"/bin/sh", "-c", "A=" + s.argv[1] + "; exec " + shellWords(s.argv[:1]) + " $A " + shellWords(s.argv[2:])}
		}, suspect},
		"a shell that stays": {func(s *scene) []string { return []string{"/bin/sh", "-c", shellWords(s.argv) + "; exit"} }, inUse},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.configure(test.command(s)...)
			host := s.host()
			processes := s.start(host)
			children, err := witness.Watch(host.Process.Pid).Children()
			must(t, err)
			answer := func(line string) {
				cmdtest.Answer(t, cmdtest.Command(t, "clean", "--config", s.config), line).Expect(t, 0, "")
			}

			s.wantStates(map[int]state{children[0].Pid: test.inUse})
			answer("y")
			s.kill(host)
			s.wantStates(map[int]state{children[0].Pid: suspect})
			s.run("clean").Expect(t, 0, "^$")
			cmdtest.Answer(t, cmdtest.Command(t, "clean", "--yes", "--config", s.config), "y").Expect(t, 0, "")
			answer("n")
			witness.Alive(t, processes...)
			answer("y")
			witness.Gone(t, processes...)
		})
	}
}

// A script names many programs, and the user may be running any of them.
func TestWhatAScriptNamesIsNotShownWithoutPipes(t *testing.T) {
	s := newScene(t)
	byHand := s.server()
	s.configure("/bin/sh", "-c", "exec "+shellWords(s.argv))
	s.start(byHand)
	s.wantStates(nil)
}

func TestAServerThatSetItsTitle(t *testing.T) {
	if _, err := os.Stat("/proc/self/exe"); err != nil {
		t.Skip("node sets no title that outlasts its arguments here")
	}
	node := testenv.NeedProgram(t, "node")
	s := newScene(t)
	name := "titled" + strconv.Itoa(os.Getpid())
	script := writeScript(t, t.TempDir(), name+".js", `process.title = "the `+name+`";
const [, , command, ...args] = process.argv;
require("child_process").spawn(command, args);`)
	s.configure(append([]string{node, script}, s.argv...)...)
	host := s.host()
	s.start(host)
	if o := s.run("ps"); strings.Count(o.Stdout, "suspect: it is in use") != 1 || !strings.Contains(o.Stdout, "3 processes") {
		t.Errorf("ps said %+v", o)
	}
}

func TestWhatAScriptMayHaveBecome(t *testing.T) {
	dir := t.TempDir()
	script := func(name, text string) string { return writeScript(t, dir, name, "#!/usr/bin/env bash\n"+text) }
	beside := script("beside", `sleep 1; exec node "$(dirname "$0")/index.js" "$@"`)
	for _, test := range []struct {
		configured []string
		running    string
		want       likeness
	}{
		{[]string{"bash", "-lc", `. ~/.nvm/nvm.sh && npx -y "@org/a-b"`}, "npm exec @org/a-b", likely},
		{[]string{"sh", "-c", "uvx a-b"}, "/bin/uv tool uvx a-b", likely},
		{[]string{"sh", "-c", `exec env A=1 a "$@"`, "sh", "b"}, "a b", likely},
		{[]string{"sh", "-c", "exec a --key=$KEY"}, "a --key=k", likely},
		{[]string{"sh", "-c", "exec python3 -m a"}, "python3 -m a", likely},
		{[]string{"sh", "-c", "exec python3 -m a"}, "python3 -m b", unlike},
		{[]string{"sh", "-c", "exec python3 -m a"}, "python3", unlike},
		{[]string{"sh", "-c", "exec a-b"}, "a", unlike},
		{[]string{beside, "x"}, "node /a/index.js x", likely},
		{[]string{"bash", beside, "x"}, "node /a/index.js x", likely},
		{[]string{beside, "x"}, "node /a/index.js y", unlike},
		{[]string{beside}, "sleep 1", unlike},
		{[]string{script("none", "sleep 1")}, "sleep 1", unlike},
		{[]string{"no-script", "sleep"}, "sleep", unlike},
	} {
		s, p := new(server), process{words: strings.Fields(test.running)}
		s.setCommand(mcpstdio.Server{Command: test.configured[0], Args: test.configured[1:]}, false)
		if got := compare(s, p); got != test.want || got != unlike && !newMatcher(s).isSeenThroughShell(newCandidate(p)) {
			t.Errorf("%+v: got %d", test, got)
		}
	}
}

// A version manager's npx is a script, and cmd a shell, but the entry itself says what runs.
func TestALauncherThatNamesTheServerDoubtsNoMatch(t *testing.T) {
	shim := writeScript(t, t.TempDir(), "npx", "#!/bin/sh\nexec manager npx \"$@\"")
	for _, configured := range []string{shim + " a-b", "cmd /c npx a-b", "proctree mcp run -- cmd.exe /C npx a-b"} {
		s, p, words := new(server), process{words: []string{"npm exec a-b"}}, strings.Fields(configured)
		s.setCommand(mcpstdio.Server{Command: words[0], Args: words[1:]}, false)
		if compare(s, p) != same || newMatcher(s).isSeenThroughShell(newCandidate(p)) {
			t.Errorf("%s: likeness %d, through a shell %v", configured, compare(s, p), newMatcher(s).isSeenThroughShell(newCandidate(p)))
		}
	}
}

func TestTitles(t *testing.T) {
	dir := t.TempDir()
	for _, test := range []struct {
		configured, title, variable, dir string
		want                             likeness
	}{
		{"npm run mcp", "npm run mcp", "", dir, same},
		{"npm run mcp", "npm run mcp", "", "", likely},
		{"npm --silent --prefix /a start", "npm start", "", "", likely},
		{"npm run mcp", "npm run dev", "", dir, unlike},
		{"npm run mcp", "npm run", "", "", unlike},
		{"npm exec -y a-b", "npm exec a-b", "", "", same},
		{"npx -y db pg://u:key@h", "npm exec db pg://u:***@h", "", "", likely},
		{"node /a/weather.js", "weather: idle", "", "", likely},
		{"node /a/index.js", "Notes", "", "", likely},
		{"node /a/index.js", "other", "set", "", likely},
		{"node /a/index.js", "other", "", dir, similar},
		{"node /a/index.js", "index", "", "", similar},
		{"python3 /a/weather.py", "weather", "set", dir, unlike},
	} {
		s := &server{Name: "notes", line: line{strings.Fields(test.configured), dir}, env: map[string]string{"A": "set"}}
		p := process{words: []string{test.title, "", ""}, dir: test.dir, program: "/bin/node", variable: func(string) string { return test.variable }}
		if got := compare(s, p); got != test.want {
			t.Errorf("%+v: got %d", test, got)
		}
	}
}
