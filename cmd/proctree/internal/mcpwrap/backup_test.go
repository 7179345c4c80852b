package mcpwrap

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
)

// useOwnState keeps the backups that the test's own process makes in a temporary folder.
func useOwnState(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	t.Setenv("LOCALAPPDATA", t.TempDir())
}

// named returns the backup whose path follows words in the command's output.
func (u user) named(output, words string) string {
	u.Helper()
	match := regexp.MustCompile(words + ` (.*)`).FindStringSubmatch(output)
	if match == nil || !strings.HasPrefix(match[1], u.home) {
		u.Fatalf("no %q and a path in the home folder:\n%s", words, output)
	}
	return match[1]
}

func TestBackupsArePrivateAndElsewhere(t *testing.T) {
	u := newUser(t)
	path, stray := u.write("repo/.mcp.json", sample), u.write("repo/.mcp.json"+strayBackupSuffix, "older")
	if o := u.run("wrap", "--dry-run", "--config", path); !strings.Contains(o.Stdout, "would move") || content(t, stray) != "older" {
		t.Errorf("the dry run said\n%s", o.Stdout)
	}
	o := u.run("wrap", "--config", path)
	if left, _ := os.ReadDir(filepath.Dir(path)); o.Status != 0 || len(left) != 1 {
		t.Errorf("got %+v, and the files %v", o, left)
	}
	for words, want := range map[string]string{"moved to": "older", "the old file is": sample} {
		backup := u.named(o.Stdout, words)
		all := filepath.Dir(filepath.Dir(backup))
		if content(t, backup) != want || content(t, filepath.Join(all, ".gitignore")) != "*\n" {
			t.Errorf("%s holds %q", backup, content(t, backup))
		}
		for _, private := range []string{backup, all} {
			if info, _ := os.Stat(private); runtime.GOOS != "windows" && info.Mode()&0o077 != 0 {
				t.Errorf("%s has the mode %v", private, info.Mode())
			}
		}
	}

	u.write("repo/.mcp.json"+strayBackupSuffix, "another")
	if o := u.run("wrap", "--config", path); content(t, u.named(o.Stdout, "moved to")) != "another" || !strings.Contains(o.Stdout, "nothing to change") {
		t.Errorf("with nothing to change: %+v", o)
	}
}

func TestNothingChangesWithoutAPlaceForBackups(t *testing.T) {
	u := newUser(t)
	u.write(".local", "")
	u.write("AppData", "")
	path, stray := u.write("f", sample), u.write("f"+strayBackupSuffix, "older")
	u.run("wrap", "--config", path).Expect(t, cmdline.ExitFailure, "cannot be backed up")
	if content(t, path) != sample || content(t, stray) != "older" {
		t.Error("a file was changed")
	}
}

func TestOnlyTheNewestBackupsOfEachFileAreKept(t *testing.T) {
	useOwnState(t)
	other, err := backUp("b/mcp.json", []byte("other"))
	must(t, err)
	var backups []string
	for i := range backupsKept + 3 {
		backup, err := backUp("a/mcp.json", []byte(strconv.Itoa(i)))
		must(t, err)
		backups = append(backups, backup)
	}
	if left, _ := os.ReadDir(filepath.Dir(backups[0])); len(left) != backupsKept || content(t, backups[3]) != "3" || content(t, other) != "other" {
		t.Errorf("kept %v", left)
	}
}
