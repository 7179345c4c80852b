//go:build unix

package mcpstdio_test

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/mcpfake"
)

func TestTerminalsWithOneVersionOfNodeShareARecord(t *testing.T) {
	t.Parallel()
	older, newer, shells := t.TempDir(), t.TempDir(), filepath.Join(t.TempDir(), "fnm_multishells")
	if err := errors.Join(os.Mkdir(shells, 0o700), os.Symlink(fixture.Path(), older+"/npx"), os.Symlink(fixture.Path(), newer+"/npx")); err != nil {
		t.Fatal(err)
	}
	s := onDemand(t, fixture.ServeMCP(mcpfake.Folder(t.TempDir())))
	s.Command = "npx"
	for i, version := range []string{older, older, newer} {
		link := filepath.Join(shells, strconv.Itoa(i))
		if err := os.Symlink(version, link); err != nil {
			t.Fatal(err)
		}
		s.Env = map[string]string{"PATH": link, "FNM_MULTISHELL_PATH": link}
		if _, started := list(t, s); started != (i != 1) {
			t.Errorf("in terminal %d, started is %v", i, started)
		}
	}
}
