package mcpps

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/engine"
)

func compare(s *server, p process) likeness { return newMatcher(s).likeness(newCandidate(p)) }

func TestLikeness(t *testing.T) {
	root := t.TempDir()
	for name, text := range map[string]string{
		"_npx/1/node_modules/@org/files/index.js":   "",
		"_npx/1/node_modules/@other/files/files.js": "",
		"uv/archive-v0/1/pyvenv.cfg":                "home = /usr/bin\nuv = 0.9.0\n",
		"project/.venv/pyvenv.cfg":                  "uv = 0.9.0\n",
		"a/index.js":                                "",
		"b/index.js":                                "",
	} {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
	}
	// A ~ is the root, a * is a wildcard, and a + is a space within a word.
	words := func(line string) []string {
		fields := strings.Fields(line)
		for i, f := range fields {
			fields[i] = strings.NewReplacer("~", root, "*", wildcard, "+", " ").Replace(f)
		}
		fields, _ = withoutLaunchers(fields)
		return fields
	}
	type pair struct {
		configured, running string
		want                likeness
	}
	const npx, uvx = "npx -y @org/files@latest /srv", "uvx --python 3.12 mcp-time==1.0 --utc"
	pairs := []pair{
		{"server --x", "/usr/bin/server --x", same},
		{"server --x", "server --y", unlike},
		{"server --x", "server --x --http", unlike},
		{"server", "vim server", unlike},
		{"server", "python3.12 -u /usr/bin/server", same},
		{"~/a/server", "~/b/server", similar},
		{"~/a/server", "./server", similar},
		{"~/a/server", "server", similar},
		{"node index.js", "node index.js", similar},
		{"./server", "./server", similar},
		{"server --key=*", "server --key=k", same},
		{"/usr/bin/env A=1 B=2 server --x", "server --x", same},
		{"env --chdir=/a server", "server", unlike},
		{"env A=1", "server", unlike},
		{"node *", "node anything.js", similar},
		{"proctree mcp run -- server", "/bin/proctree mcp run --grace 1s -- server", same},
		{"cmd /c " + npx, `node.exe C:\nodejs\npx-cli.js -y @org/files@latest /srv`, same},
		{npx, "node /usr/bin/npx -y @org/files@latest /srv", same},
		{npx, "npm+exec+@org/files@latest+/srv", same},
		{npx, "npm+exec+@org/files@latest+/home", unlike},
		{npx, "node ~/_npx/1/node_modules/@org/files/index.js /srv", same},
		{npx, "node ~/_npx/1/node_modules/@org/files/index.js /home", unlike},
		{npx, "node ~/_npx/1/node_modules/@other/files/files.js /srv", similar},
		{uvx, "/bin/uv tool uvx --python 3.12 mcp-time==1.0 --utc", same},
		{uvx, "python ~/uv/archive-v0/1/bin/mcp-time --utc", same},
		{uvx, "python ~/project/.venv/bin/mcp-time --utc", similar},
	}
	if runtime.GOOS != "windows" { // npm makes no links there
		must(t, os.Symlink("node_modules/@org/files/index.js", filepath.Join(root, "_npx/1/serve")))
		pairs = append(pairs, pair{npx, "node ~/_npx/1/serve /srv", same})
	}
	for _, p := range pairs {
		if got := compare(&server{line: line{words: words(p.configured)}}, process{words: words(p.running)}); got != p.want {
			t.Errorf("%+v: got %d", p, got)
		}
	}

	for dir, want := range map[string]likeness{"a": same, "b": similar} {
		if got := compare(&server{line: line{words: words("~/a/index.js")}}, process{words: words("./index.js"), dir: filepath.Join(root, dir)}); got != want {
			t.Errorf("a relative path in %s: got %d, want %d", dir, got, want)
		}
	}
	s := &server{line: line{words: words("node index.js"), dir: filepath.Join(root, "a")}}
	for dir, want := range map[string]likeness{"a": same, "b": unlike} {
		if got := compare(s, process{words: s.words, dir: filepath.Join(root, dir)}); got != want {
			t.Errorf("in %s: got %d, want %d", dir, got, want)
		}
	}
}

func TestOnlyOneCaseIsAnOrphan(t *testing.T) {
	peers := []proctable.Peer{proctable.PeerUnknown, proctable.NoPeer, proctable.PeerOpen, proctable.PeerClosed}
	for _, like := range []likeness{similar, likely, same} {
		for _, stdin := range peers {
			for _, stdout := range peers {
				if got, _ := judge(like, stdin, stdout); (got == orphan) != (like == same && stdin == proctable.PeerClosed && stdout == proctable.PeerClosed) {
					t.Errorf("judge(%d, %d, %d) = %s", like, stdin, stdout, got)
				}
			}
		}
	}
}

func TestCopyInUseInsideAnOrphanOfTheSameServer(t *testing.T) {
	tree, err := engine.Attach(os.Getpid(), engine.Options{})
	must(t, err)
	defer tree.Close()
	for protected, want := range map[bool]state{false: suspect, true: orphan} {
		servers := []*server{{}}
		outer := &running{Pid: 10, State: orphan, Protected: protected, Processes: []member{{Pid: 10}, {Pid: 11}}, matches: servers}
		inner := &running{Pid: 11, State: inUse, Processes: []member{{Pid: 11}}, matches: servers, tree: tree}
		if outermost([]*running{outer, inner}); outer.State != want {
			t.Errorf("protected %v: got %s, want %s", protected, outer.State, want)
		}
	}
}

func TestEveryProjectsServersAreListed(t *testing.T) {
	path := filepath.Join(t.TempDir(), ".claude.json")
	project := func(command string) string {
		return strconv.Quote(t.TempDir()) + `: {"mcpServers": {"db": {"command": "` + command + `"}}}`
	}
	must(t, os.WriteFile(path, []byte(`{"mcpServers": {"own": {"command": "u"}}, "projects": {`+project("a")+","+project("b")+`}}`), 0o600))
	servers := loadServers([]string{path}, func(err error) { t.Error(err) })
	var got []string
	for _, s := range servers {
		got = append(got, s.Name+" "+s.words[0]+s.Skipped)
	}
	if want := []string{"own u", "db a", "db b"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzLikeness(f *testing.F) {
	f.Add("npx -y -p @a/b@1 c x", "npm exec c x")
	f.Add("uvx --from a[b] c", "cmd /c proctree mcp run --")
	f.Fuzz(func(t *testing.T, configured, running string) {
		s := &server{line: line{words: strings.Split(configured, " ")}}
		s.script = script{names: namesIn(configured), programs: namesIn(configured)}
		compare(s, process{words: strings.Split(running, " ")})
		compare(s, process{words: []string{running}, program: "node", variable: func(string) string { return "" }})
		if !strings.Contains(configured, wildcard) && compare(s, process{words: s.words}) == unlike { // a relative path is only similar
			t.Fatalf("%q is unlike itself", configured)
		}
	})
}
