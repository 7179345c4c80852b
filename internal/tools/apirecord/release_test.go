package main

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/internal/testkit/testenv"
)

const oldRecord = `p: const Grace int = 2
p: func Hidden()
p: import "example.com/p"
p: method (*Cmd) Stop() error
p: type Backend interface
p: type Backend interface, Close() error
p: type Cmd struct
p: type Cmd struct, Path string
p: type Cmd struct, embedded q.Options
q: import "example.com/q"
q: type Options struct
`

const oldManual = "Hidden is only prose. A `Backend` has a `Grace`.\n```go\ncmd := p.Cmd{Path: path, Options: q.Options{}}\ncmd.Stop()\n```\n"

func TestUnannounced(t *testing.T) {
	for _, c := range []struct {
		name, remove, add string
		needs             string // what the changelog must name, if anything
	}{
		{name: "no change"},
		{name: "a new name", add: "p: func New()"},
		{name: "a new interface", add: "p: type New interface\np: type New interface, Stop()"},
		{name: "a name that no page showed", remove: "Hidden"},
		{name: "a constant's value", remove: "Grace", add: "p: const Grace int = 10", needs: "Grace"},
		{name: "a signature", remove: "Stop", add: "p: method (*Cmd) Stop(bool) error", needs: "Cmd.Stop"},
		{name: "a field", remove: "Path", needs: "Cmd.Path"},
		{name: "an embedded field", remove: "embedded", needs: "Cmd.Options"},
		{name: "a whole type", remove: "Cmd", needs: "Cmd"},
		{name: "a whole package", remove: "q: ", needs: "q"},
		{name: "a new method in an interface", add: "p: type Backend interface, Kill()", needs: "Backend.Kill"},
	} {
		t.Run(c.name, func(t *testing.T) {
			kept := slices.DeleteFunc(strings.Split(oldRecord, "\n"), func(line string) bool {
				return c.remove != "" && strings.Contains(line, c.remove)
			})
			current := strings.Join(kept, "\n") + c.add
			r := release{oldRecord, oldManual, "`Stop`, `Path` and `DefaultGrace` are other names, and Cmd is prose."}
			if got := r.unannounced(current); (len(got) > 0) != (c.needs != "") {
				t.Errorf("with no entry in the changelog, got %q", got)
			}
			r.changes = "`" + c.needs + "` has changed."
			if got := r.unannounced(current); len(got) > 0 {
				t.Errorf("with %q in the changelog, got %q", r.changes, got)
			}
		})
	}
}

func TestEveryFeatureHasAPath(t *testing.T) {
	record, err := os.ReadFile("../../../api.txt")
	if err != nil {
		t.Fatal(err)
	}
	for feature := range strings.Lines(string(record)) {
		if pathOf(feature) == nil {
			t.Errorf("a change to this would go unseen: %s", feature)
		}
	}
}

func TestReadRelease(t *testing.T) {
	testenv.NeedProgram(t, "git")
	t.Chdir(t.TempDir())
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	write := func(files map[string]string) {
		for name, text := range files {
			if err := os.WriteFile(name, []byte(text+"\n"), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	if err := os.Mkdir("docs", 0o700); err != nil {
		t.Fatal(err)
	}
	write(map[string]string{"api.txt": "record", "README.md": "readme", "docs/page.md": "page", "CHANGELOG.md": "`Old`"})
	for _, command := range []string{"init -q", "add .", "-c user.name=test -c user.email=test@example.com commit -qm release"} {
		if _, err := git(strings.Fields(command)...); err != nil {
			t.Fatal(err)
		}
	}
	write(map[string]string{"api.txt": "edited", "README.md": "edited", "CHANGELOG.md": "`New`\n`Old`"})

	r, err := readRelease("HEAD")
	if err != nil || r.record != "record\n" || r.manual != "readme\npage\n" || !mentions(r.changes, "New") || mentions(r.changes, "Old") {
		t.Errorf("got %q, %v", r, err)
	}
}
