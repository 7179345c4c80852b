//go:build unix

package helperctl

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOriginalIsThisProgram(t *testing.T) {
	want, _ := os.Executable()
	if got, err := findOriginal().check(); got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestChangedExecutableIsRefused(t *testing.T) {
	for name, change := range map[string]func(path string) error{
		"deleted":   os.Remove,
		"rewritten": func(path string) error { return os.WriteFile(path, []byte("longer"), 0o755) },
		"replaced": func(path string) error {
			if err := os.WriteFile(path+".new", []byte("new"), 0o755); err != nil {
				return err
			}
			return os.Rename(path+".new", path)
		},
	} {
		o := originalFile{path: filepath.Join(t.TempDir(), "host")}
		if err := os.WriteFile(o.path, []byte("old"), 0o755); err != nil {
			t.Fatal(err)
		}
		o.info, o.err = os.Stat(o.path)
		if err := change(o.path); err != nil {
			t.Fatal(err)
		}
		if _, err := o.check(); err == nil || !strings.Contains(err.Error(), "replaced or deleted") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
