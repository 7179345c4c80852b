//go:build unix

package mcpwrap

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
)

func (u user) link(name, target string) string {
	path := filepath.Join(u.home, name)
	must(u.T, os.MkdirAll(filepath.Dir(path), 0o700))
	must(u.T, os.Symlink(filepath.Join(u.home, target), path))
	return path
}

// The link is found though it is not on PATH, and was not the way to the program.
func TestPackageManagersLink(t *testing.T) {
	for _, c := range []struct{ folder, link, target, want string }{
		{"brew/Caskroom/proctree/1.2.3", "brew/bin/proctree", "proctree", "brew/bin/proctree"},
		{"brew/Cellar/proctree/1.2.3/bin", "brew/bin/proctree", "proctree", "brew/bin/proctree"},
		{"scoop/apps/proctree/1.2.3", "scoop/apps/proctree/current", ".", "scoop/apps/proctree/current/proctree"},
	} {
		u := newUser(t).installIn(c.folder)
		u.link(c.link, filepath.Join(c.folder, c.target))
		u.expectWrapper(u.write("f", oneServer), filepath.Join(u.home, c.want))
	}
}

func TestLinksThatWillNotDo(t *testing.T) {
	u := newUser(t).installIn("brew/Caskroom/proctree/1.2.3")
	u.link("brew/bin/proctree", "proctree") // another program
	u.expectWrapper(u.write("f", oneServer), u.ownCopy())

	u = newUser(t).installIn("lib/node_modules/p")
	u.proctree = u.link("bin/proctree", "lib/node_modules/p/proctree")
	u.expectWrapper(u.write("f", oneServer), u.ownCopy())
}

func TestNoCopyInATemporaryFolder(t *testing.T) {
	u := newUser(t).installIn("node_modules/p")
	file := u.write("f", oneServer)
	cmd := cmdtest.Command(t, "wrap", "--config", file)
	cmd.Path, cmd.Env = u.proctree, append(cmdtest.EnvAt(u.home), "XDG_STATE_HOME="+t.TempDir())
	if cmdtest.Start(t, cmd)().Expect(t, cmdline.ExitFailure, "no place for a copy"); content(t, file) != oneServer {
		t.Errorf("the file became %s", content(t, file))
	}
}
