//go:build unix

package mcpwrap

import (
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestLinkModeAndOwnerStay(t *testing.T) {
	useOwnState(t)
	target := user{T: t, home: t.TempDir()}.write("f", "old")
	link := filepath.Join(t.TempDir(), "link")
	must(t, os.Symlink(target, link))
	must(t, os.Chmod(target, 0o640))
	owner := os.Geteuid()
	if owner == 0 {
		owner = 65534
		must(t, os.Chown(target, owner, owner))
	}
	reader, err := os.Open(target)
	must(t, err)
	defer reader.Close()
	backup, err := replace(link, []byte("old"), []byte("new"))
	must(t, err)
	if text, _ := io.ReadAll(reader); string(text) != "old" {
		t.Errorf("the file was written in place: an earlier reader got %q", text)
	}
	if to, _ := os.Readlink(link); to != target {
		t.Errorf("the link leads to %q", to)
	}
	info, err := os.Stat(target)
	must(t, err)
	if uid := int(info.Sys().(*syscall.Stat_t).Uid); content(t, target) != "new" || content(t, backup) != "old" || info.Mode() != 0o640 || uid != owner {
		t.Errorf("the file holds %q, with mode %v and owner %d, and its backup %q", content(t, target), info.Mode(), uid, content(t, backup))
	}

	must(t, os.Link(target, target+"2"))
	if _, err := replace(link, []byte("new"), nil); err == nil || content(t, target) != "new" {
		t.Errorf("with a hard link: %v", err)
	}
}
