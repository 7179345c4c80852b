//go:build unix

package mcpps

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

func writeScript(t *testing.T, dir, name, text string) string {
	path := filepath.Join(dir, name)
	must(t, os.WriteFile(path, []byte(text), 0o700))
	return path
}

func shellWords(argv []string) string { return "'" + strings.Join(argv, "' '") + "'" }

// follow starts the configured command under a host, and then kills the host. Only
// a certain copy is ever more than a suspect, or is ended.
func (s *scene) follow(certain bool) {
	before, after, fate := suspect, suspect, witness.Alive
	if certain {
		before, after, fate = inUse, orphan, witness.Gone
	}
	host := s.host()
	processes := s.start(host)
	s.wantStates(map[int]state{processes[0].Pid: before})
	s.kill(host)
	s.wantStates(map[int]state{processes[0].Pid: after})
	s.run("clean", "--yes").Expect(s.T, 0, "^$")
	fate(s.T, processes...)
}

func TestAServerThatAShellBecame(t *testing.T) {
	t.Run("a command", func(t *testing.T) {
		s := newScene(t)
		s.configure("/bin/sh", "-ec", "export A=b; exec "+shellWords(s.argv)+" 2>/dev/null")
		s.follow(true)
	})
	t.Run("a script", func(t *testing.T) {
		s := newScene(t)
		script := writeScript(t, t.TempDir(), "start", "# Start it.\nset -e\nexec "+shellWords(s.argv[:1])+` "$@"`)
		s.configure(append([]string{"/bin/sh", script}, s.argv[1:]...)...)
		s.follow(true)
	})
	t.Run("a variable", func(t *testing.T) {
		s := newScene(t)
		s.configure("/bin/sh", "-c", "A="+s.argv[1]+"; exec "+shellWords(s.argv[:1])+" $A "+shellWords(s.argv[2:]))
		s.follow(false)
	})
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

func TestSuccessors(t *testing.T) {
	dir := t.TempDir()
	script := func(name, text string) string { return writeScript(t, dir, name, "#!/usr/bin/env bash\n"+text) }
	js := writeScript(t, dir, "index.js", "")
	beside := script("beside", `exec node "$(dirname "$0")/index.js" "$@"`)
	moves := script("moves", "cd \"$(dirname \"$0\")\" || exit\nexec node index.js")
	for _, test := range []struct {
		configured   []string
		running, dir string
		want         likeness
	}{
		{[]string{"bash", "-lc", `. ~/.nvm/nvm.sh && npx -y "a-b"`}, "npm exec a-b", "", same},
		{[]string{"sh", "-c", `exec env A=1 a "$@"`, "sh", "b"}, "a b", "", same},
		{[]string{"sh", "-c", "a | b"}, "b", "", unlike},
		{[]string{"sh", "-c", "a; b"}, "a", "", unlike},
		{[]string{"sh", "-c", "exec a --key=$KEY"}, "a --key=k", "", likely},
		{[]string{"sh", "-c", "cd /no/such && exec node a.js"}, "node a.js", dir, likely},
		{[]string{beside, "x"}, "node " + js + " x", "", same},
		{[]string{beside, "x"}, "node " + js + " y", "", unlike},
		{[]string{script("outer", "exec "+beside+" \\\n x")}, "node " + js + " x", "", same},
		{[]string{moves}, "node index.js", dir, same},
		{[]string{moves}, "node index.js", t.TempDir(), unlike},
		{[]string{moves}, "node index.js", "", likely},
		{[]string{script("two", "if a; then exec b; else exec c; fi")}, "b", "", likely},
		{[]string{script("none", "# exec a\nsleep 1")}, "sleep 1", "", unlike},
		{[]string{script("loop", "exec "+filepath.Join(dir, "loop"))}, "a", "", unlike},
	} {
		s := &server{line: line{words: test.configured}}
		s.successors = successorsOf(s.line, maxExecs)
		if got := s.likeness(process{words: strings.Fields(test.running), dir: test.dir}); got != test.want {
			t.Errorf("%+v: got %d", test, got)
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
		if got := s.likeness(p); got != test.want {
			t.Errorf("%+v: got %d", test, got)
		}
	}
}

func FuzzSplitScript(f *testing.F) {
	f.Add("a=$(b (c)) exec \"d\\\"${e}\" `f` 2>&1 | g & # h\n\\")
	f.Fuzz(func(t *testing.T, text string) {
		findExecs(splitScript(text, nil), "", "")
		got := splitScript("a '"+strings.ReplaceAll(text, "'", `'\''`)+"'", nil)
		if len(got) != 1 || !slices.Equal(got[0].words, []string{"a", text}) {
			t.Fatalf("%q, quoted, is read as %+v", text, got)
		}
	})
}
