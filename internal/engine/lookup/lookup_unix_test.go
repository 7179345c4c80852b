//go:build unix

package lookup

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestFindOnUnix(t *testing.T) {
	top := t.TempDir()
	for name, mode := range map[string]fs.FileMode{"good/tool": 0o755, "plain/tool": 0o644, "folder/tool/x": 0o755, "deep/er/x": 0o755, "deep/tool": 0o755} {
		path := filepath.Join(top, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, mode)); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("deep/er", filepath.Join(top, "link")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(filepath.Join(top, "good"))
	t.Setenv("PATH", top+"/deep")

	// An @ stands for the top directory.
	for _, c := range []struct {
		name, env, dir string
		want           string // the path, or a part of the error
		err            error
	}{
		{"tool", "PATH=@/none:@/plain:@/folder:@/good", "", "@/good/tool", nil},
		{"tool", "OTHER=1", "", "@/deep/tool", nil},
		{"tool", "PATH=:.:@/deep", "..", "@/deep/tool", nil},
		{"tool", "PATH=@/deep:.", "", "@/deep/tool", nil},
		{"tool", "PATH=./good:@/deep", "@", `"./good" is relative`, exec.ErrDot},
		{"./tool", "PATH=", "../deep", "@/good/../deep/tool", nil},
		{"../tool", "PATH=", "@/link", "@/link/../tool", nil},
		{"tool", "PATH=@/none:", "", "is relative", exec.ErrDot},
		{"tool", "PATH=good", "@", `"good" is relative`, exec.ErrDot},
		{"tool", "PATH=@/none:@/folder", "", "searched @/none, @/folder", exec.ErrNotFound},
		{"tool", "PATH=", "", "searched no directory", exec.ErrNotFound},
		{"tool", "PATH=@/plain", "", `"@/plain/tool": the file is not executable`, fs.ErrPermission},
		{"./none", "PATH=", "", `"./none": in "@/good"`, exec.ErrNotFound},
		{"./none", "PATH=", "", "no such file", fs.ErrNotExist},
	} {
		expand := strings.NewReplacer("@", top).Replace
		got, err := Find(c.name, []string{expand(c.env)}, expand(c.dir))
		if !errors.Is(err, c.err) || err == nil && got != expand(c.want) || err != nil && !strings.Contains(err.Error(), expand(c.want)) {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func FuzzInterpreter(f *testing.F) {
	f.Add("/usr/bin/env", " node\n")
	f.Fuzz(func(t *testing.T, name, rest string) {
		if got := interpreter([]byte("#! " + name + "\n" + rest)); !strings.ContainsAny(name, " \t\n\x00") && got != name {
			t.Errorf("got %q, want %q", got, name)
		}
	})
}
