//go:build unix

package mcpstdio_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/mcpstdio"
)

// loginWith gives the user a real shell and a home with that .profile.
func loginWith(t *testing.T, shell, profile string) {
	t.Helper()
	home := t.TempDir()
	if err := os.WriteFile(filepath.Join(home, ".profile"), []byte(profile+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", home)
	t.Setenv("SHELL", shell)
}

func quoted(words ...string) string { return "'" + strings.Join(words, "' '") + "'" }

func TestLoginPathServesLookupAndChild(t *testing.T) {
	bin := filepath.Join(t.TempDir(), "my $tools")
	if err := errors.Join(os.Mkdir(bin, 0o700), os.Symlink(fixture.Path(), filepath.Join(bin, "my-server"))); err != nil {
		t.Fatal(err)
	}
	shells := []string{""}
	if bash, err := exec.LookPath("bash"); err == nil {
		shells = append(shells, bash)
	}
	for _, shell := range shells {
		board := fixture.NewBoard(t)
		loginWith(t, shell, strings.Join([]string{
			"printf 'Welcome! PATH=/wrong'; read answer",
			quoted(fixture.Argv(child(board))...),
			"export PATH=" + quoted(bin+":/bin"),
		}, "\n"))
		path, err := mcpstdio.LoginPath(t.Context())
		if err != nil || path != bin+":/bin" {
			t.Fatalf("SHELL=%s: got %q, %v", shell, path, err)
		}
		board.Await(t, "child")
		board.Gone(t)

		var stray log
		s := server(fixture.PrintEnv(), fixture.Drain())
		s.Command, s.Env, s.Stray = "my-server", map[string]string{"PATH": path}, &stray
		mustClose(t, start(t, s))
		stray.await(t, "PATH="+path+"\n")
	}
}

func TestLoginPathIsBounded(t *testing.T) {
	board := fixture.NewBoard(t)
	loginWith(t, "/bin/sh", quoted(fixture.Argv(board.Mark("stuck"), fixture.Hang())...)+"; exit")
	ctx, cancel := context.WithCancel(t.Context())
	wait := background(t, func() error { _, err := mcpstdio.LoginPath(ctx); return err })
	board.Await(t, "stuck")
	cancel()
	if err := wait(); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	board.Gone(t)
}

func TestLoginPathExplainsFailure(t *testing.T) {
	for profile, want := range map[string]string{"echo broken profile >&2; exit 7": "broken profile", "exit 0": "printed none"} {
		loginWith(t, "/bin/sh", profile)
		_, err := mcpstdio.LoginPath(t.Context())
		wantText(t, err, "/bin/sh", want)
	}
}
