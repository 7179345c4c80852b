package mcpps

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/mcpstdio"
)

// As node.exe, the test binary runs its script's arguments as a fixture.
func init() {
	if len(os.Args) > 1 && strings.HasSuffix(os.Args[1], ".js") {
		cmdtest.Roles[os.Args[1]] = func(args []string) { _ = exec.Command(args[0], args[1:]...).Run() }
	}
}

// install makes files in a new folder, with notes-mcp.cmd as npm's cmd-shim 8.0.0 wrote it.
func install(t *testing.T, files map[string]string) (prefix string) {
	t.Helper()
	shim, err := os.ReadFile("testdata/notes-mcp.cmd")
	must(t, err)
	prefix, files["notes-mcp.cmd"], files[`node_modules\@org\notes\dist\index.js`] = t.TempDir(), string(shim), ""
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(prefix, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(prefix, name), []byte(text), 0o700))
	}
	return prefix
}

func TestLikenessThroughAShim(t *testing.T) {
	prefix := install(t, map[string]string{
		`node_modules\files\dist\index.js`: "",
		`node_modules\.bin\local.cmd`:      `@IF EXIST "%~dp0\node.exe" (` + "\r\n) ELSE (\r\n" + `  node  "%~dp0\..\files\dist\index.js" %*` + "\r\n)\r\n", // pnpm's
		`yarn\chained.cmd`:                 `@"%~dp0\..\node_modules\.bin\local.cmd"   %*` + "\r\n",
		`native.cmd`:                       `"%dp0%\node_modules\files\server.exe"   %*` + "\r\n",
		`loop.cmd`:                         `"%~dp0\loop.cmd" %*`,
	})
	words := func(line string) (fields []string) {
		for field := range strings.FieldsSeq(line) {
			fields = append(fields, strings.ReplaceAll(field, "~", prefix))
		}
		return fields
	}
	const notes, other = `node ~\\node_modules\@org\notes\dist\index.js`, `node ~\node_modules\.bin\\..\files\dist\index.js`
	for _, c := range []struct {
		configured, running string
		want                likeness
	}{
		{"notes-mcp --x", notes + " --x", same},
		{"cmd /c notes-mcp.cmd", notes, same},
		{`~\notes-mcp.cmd`, notes, same},
		{"notes-mcp --x", notes + " --y", unlike},
		{"notes-mcp", other, unlike},
		{"notes-mcp", `node ~\project\node_modules\@org\notes\dist\index.js`, unlike},
		{`~\node_modules\.bin\local`, other, same},
		{`~\yarn\chained`, other, same},
		{"native --x", `~\node_modules\files\server.exe --x`, same},
		{"loop", notes, unlike},
	} {
		var s server
		argv := words(c.configured)
		s.setCommand(mcpstdio.Server{Command: argv[0], Args: argv[1:], Env: map[string]string{"Path": prefix}}, false)
		if got := compare(&s, process{words: words(c.running)}); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestServerBehindNpmsShim(t *testing.T) {
	s := newScene(t)
	node, err := os.ReadFile(fixture.Path())
	must(t, err)
	shim := filepath.Join(install(t, map[string]string{"node.exe": string(node)}), "notes-mcp.cmd")
	s.configure(append([]string{shim}, s.argv...)...)
	wantOne := func(want state) (outermost member) {
		t.Helper()
		var got struct{ Servers []server }
		o := s.run("ps", "--json")
		must(t, json.Unmarshal([]byte(o.Stdout), &got))
		copies := got.Servers[0].Copies
		isNode := func(m member) bool { return m.Name == "node.exe" }
		if len(copies) != 1 || copies[0].State != want || !slices.ContainsFunc(copies[0].Processes, isNode) {
			t.Fatalf("want one copy with node, %s; got %+v", want, o)
		}
		return copies[0].Processes[0]
	}

	host := exec.Command(fixture.Path(), append([]string{"host", "cmd", "/d", "/c"}, s.argv...)...)
	processes := s.start(host)
	cmd := wantOne(inUse)
	s.kill(host)
	if wantOne(orphan); cmd.Name != "cmd.exe" {
		t.Fatalf("the copy begins with %+v, want cmd.exe", cmd)
	}

	// A host that ends only its own child leaves node.
	shell, err := os.FindProcess(cmd.Pid)
	must(t, err)
	must(t, shell.Kill())
	_, err = shell.Wait()
	must(t, err)
	wantOne(orphan)
	s.run("clean", "--yes").Expect(t, 0, "^$")
	witness.Gone(t, processes...)
}
