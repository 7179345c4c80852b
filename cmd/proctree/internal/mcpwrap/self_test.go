package mcpwrap

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
)

const oneServer = `{"mcpServers": {"a": {"command": "x"}}}`

// installIn returns u with a second proctree, in a folder of the home directory.
func (u user) installIn(folder string) user {
	u.proctree = u.write(filepath.Join(folder, filepath.Base(u.proctree)), content(u.T, u.proctree))
	must(u.T, os.Chmod(u.proctree, 0o700))
	return u
}

func (u user) ownCopy() string {
	if runtime.GOOS == "windows" {
		return filepath.Join(u.home, "AppData/Local/proctree/bin/proctree.exe")
	}
	return filepath.Join(u.home, ".local/state/proctree/bin/proctree")
}

func (u user) expectWrapper(file, want string) {
	u.Helper()
	u.run("wrap", "--config", file).Expect(u.T, 0, "^$")
	if got := content(u.T, file); !strings.Contains(got, `"command": `+quote(want)) {
		u.Errorf("wrapped by %s, want %s in\n%s", u.proctree, want, got)
	}
}

func TestPathsThatLast(t *testing.T) {
	home := filepath.Join(t.TempDir(), "user1.0")
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	for path, want := range map[string]bool{
		"go/bin/proctree":                              true,
		"bin/proctree-1.2.3":                           true,
		"scoop/apps/proctree/current/proctree.exe":     true,
		"scoop/apps/proctree/1.2.3/proctree.exe":       false,
		"brew/Caskroom/proctree/1.2.3/proctree":        false,
		".asdf/installs/golang/1.26/bin/proctree":      false,
		".nvm/versions/node/v24.1.0/bin/proctree":      false,
		".npm/_npx/0a1b/node_modules/p/bin/proctree":   false,
		"project/node_modules/.bin/proctree":           false,
		"Downloads/proctree_v0.1.0_linux_arm/proctree": false,
		".cache/go-build/0a/proctree":                  false,
	} {
		if got := lasts(filepath.Join(home, path)); got != want {
			t.Errorf("lasts(%q) = %v", path, got)
		}
	}
}

func TestCopyOfAProgramThatMayGo(t *testing.T) {
	for _, folder := range []string{".npm/_npx/0a1b/node_modules/p/bin", "tools/proctree/1.2.3"} {
		u := newUser(t).installIn(folder)
		file := u.write("f", oneServer)
		if o := u.run("wrap", "--dry-run", "--config", file); o.Status != 0 || exists(u.ownCopy()) {
			t.Errorf("a dry run failed, or made the copy: %+v", o)
		}
		u.expectWrapper(file, u.ownCopy())
		must(t, os.RemoveAll(filepath.Join(u.home, folder)))
		u.proctree = u.ownCopy()
		u.expectWrapper(u.write("g", oneServer), u.ownCopy())
	}
}

func TestCopyIsRenewedWhileItRuns(t *testing.T) {
	u := newUser(t).installIn("node_modules/p")
	file := u.write("f", oneServer)
	u.expectWrapper(file, u.ownCopy())

	running := fixture.Command(fixture.Drain())
	running.Path = u.ownCopy()
	stdin, err := running.StdinPipe()
	must(t, err)
	must(t, running.Start())
	defer func() { must(t, errors.Join(stdin.Close(), running.Wait())) }()

	upgraded := content(t, u.proctree) + "a newer version"
	u = u.installIn("node_modules/newer")
	must(t, os.WriteFile(u.proctree, []byte(upgraded), 0o700))
	if u.expectWrapper(file, u.ownCopy()); content(t, u.ownCopy()) != upgraded {
		t.Error("the copy is still the old one")
	}
}

func TestEntriesMoveToALastingPath(t *testing.T) {
	u := newUser(t)
	for wrapper, want := range map[string]string{
		u.installIn("tools/proctree/1.2.3").proctree:                                u.proctree,
		u.installIn("lib/node_modules/p").proctree:                                  u.proctree,
		u.installIn(strings.TrimPrefix(filepath.Dir(u.ownCopy()), u.home)).proctree: u.proctree,
		u.installIn("bin").proctree:                                                 filepath.Join(u.home, "bin", filepath.Base(u.proctree)),
	} {
		file := u.write("f", `{"mcpServers": {"a": {"command": `+quote(wrapper)+`, "args": ["mcp", "run", "--keep=k", "--", "x"]}}}`)
		if u.expectWrapper(file, want); !strings.Contains(content(t, file), `["mcp", "run", "--keep=k", "--", "x"]`) {
			t.Errorf("the arguments became %s", content(t, file))
		}
	}
}
