package ready_test

import (
	"errors"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/ready"
)

func TestAFileMustBeNew(t *testing.T) {
	dir := t.TempDir()
	cmd := command(t, fixture.Hang())
	cmd.Dir = dir
	path := filepath.Join(dir, "app 1.pid")
	if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour))); err != nil {
		t.Fatal(err)
	}
	watch := func(text string) *ready.Watcher {
		c, err := ready.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		return ready.Watch(cmd, c)
	}
	asURL := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
	relative, absolute, lax, absent := watch("file:app 1.pid"), watch(asURL.String()), watch("any:file:"+path), watch("file:new")
	if err := errors.Join(cmd.Start(), lax.Wait(patient(t))); err != nil {
		t.Fatal(err)
	}
	wantError(t, relative.Wait(wait.Ended), "has not changed", "any:file:app 1.pid")
	wantError(t, absent.Wait(wait.Ended), filepath.Join(dir, "new"))
	err := errors.Join(os.Chtimes(path, time.Time{}, time.Now()), os.WriteFile(filepath.Join(dir, "new"), nil, 0o600))
	if err := errors.Join(err, relative.Wait(patient(t)), absolute.Wait(patient(t)), absent.Wait(patient(t))); err != nil {
		t.Error(err)
	}
}

func TestSockets(t *testing.T) {
	t.Parallel()
	dir, err := os.MkdirTemp("", "") // that of a test is too long for macOS
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	names := []string{filepath.Join(dir, "s")}
	if runtime.GOOS == "linux" {
		names = append(names, "@"+dir)
	}
	for _, name := range names {
		stranger, err := net.Listen("unix", name)
		if err != nil {
			t.Skip(err)
		}
		wantError(t, start(t, another(t, fixture.Exit(1)), "unix:"+name), "not in the tree", "any:unix:")
		err = start(t, another(t, fixture.Hang()), "any:unix:"+name)
		if err := errors.Join(err, stranger.Close(), start(t, serving(t, "unix:"+name+"2"), "unix:"+name+"2")); err != nil {
			t.Error(err)
		}
	}

	dead, err := net.ListenUnix("unix", &net.UnixAddr{Name: names[0]})
	if err != nil {
		t.Fatal(err)
	}
	dead.SetUnlinkOnClose(false)
	dead.Close()
	wantError(t, start(t, another(t, fixture.Exit(1)), "unix:"+names[0]), "exit status 1")

	if runtime.GOOS != "windows" { // where a link takes a privilege
		deep := serving(t, "unix:s")
		deep.Dir = filepath.Join(dir, strings.Repeat("long", 30))
		if err := errors.Join(os.Mkdir(deep.Dir, 0o700), start(t, deep, "unix:s")); err != nil {
			t.Error(err)
		}
	}
}
