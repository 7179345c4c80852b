package ready_test

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
)

func TestACommandHasTheServersEnvironmentAndDirectory(t *testing.T) {
	dir := t.TempDir()
	cmd := command(t, fixture.Hang())
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "NAME=a b")
	line := `test -e "$NAME" || { echo >"$NAME"; exit 1; }`
	if runtime.GOOS == "windows" {
		line = `if exist "%NAME%" (exit 0) else (echo x>"%NAME%" & exit 1)`
	}
	if err := start(t, cmd, "cmd:"+line); err != nil {
		t.Error(err)
	}
	if _, err := os.Stat(filepath.Join(dir, "a b")); err != nil {
		t.Error(err)
	}
}
