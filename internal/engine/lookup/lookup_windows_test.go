package lookup

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/windows"

	"github.com/goproctree/go-proctree/proctree/driver"
)

func TestFindOnWindows(t *testing.T) {
	base := t.TempDir()
	first, second := toolDir(filepath.Join(base, "first dir")), toolDir(filepath.Join(base, "second"))
	for _, name := range []string{"npx", "npx.cmd", "npx.ps1", "both.exe", "both.cmd", "both.bat", "late.ps1", "script.ps1", "bare", "py3.1", "py3.1.exe"} {
		first.write(t, name, "")
	}
	second.write(t, "late.exe", "")
	second.write(t, "npx.exe", "")
	second.write(t, "folder.cmd", "")
	if err := os.Mkdir(first.path("folder.exe"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Chdir(string(first))
	t.Setenv("PATHEXT", ".BAT")
	path := "Path=" + string(first) + ";" + string(second)
	const usual = "PATHEXT=.COM;.EXE;.BAT;.CMD"
	volume := len(filepath.VolumeName(base))

	for _, c := range []struct {
		why, name string
		env       []string
		dir, want string
	}{
		{"npm's three files", "npx", []string{path, usual}, "", first.path("npx.cmd")},
		{"the extension as given", "npx.ps1", []string{path, usual}, "", first.path("npx.ps1")},
		{"PATHEXT's order", "both", []string{path, usual}, "", first.path("both.exe")},
		{"another order", "both", []string{path, "pathext=CMD;;.EXE"}, "", first.path("both.cmd")},
		{"the host's PATHEXT", "both", []string{path}, "", first.path("both.bat")},
		{"the fallback order", "both", []string{path, "PATHEXT=.COM"}, "", first.path("both.cmd")},
		{"a script as the last resort", "script", []string{path, usual}, "", first.path("script.ps1")},
		{"a script hides no program", "late", []string{path, usual}, "", second.path("late.exe")},
		{"a dot in the stem", "py3.1", []string{path, usual}, "", first.path("py3.1.exe")},
		{"a directory is no program", "folder", []string{path, usual}, "", second.path("folder.cmd")},
		{"bad and quoted entries", "late", []string{`PATH=C:\bad<|>name;` + first.path("bare") + `;"` + string(second) + `"`, usual}, "", second.path("late.exe")},
		{"relative to dir", "./late", []string{path, usual}, string(second), second.path("late.exe")},
		{"relative to a relative dir", `.\late`, []string{path, usual}, `..\second`, second.path("late.exe")},
		{"rooted on dir's drive", second.path("late")[volume:], []string{usual}, base, second.path("late.exe")},
		{"no extension", "bare", []string{path, usual}, "", ""},
		{"relative entries without it", "late", []string{`PATH=.;;..\first dir;` + string(second), usual}, "", second.path("late.exe")},
		{"no name", "", []string{path, usual}, "", ""},
	} {
		got, err := Find(c.name, c.env, c.dir)
		if got != c.want || (c.want == "") != errors.Is(err, exec.ErrNotFound) {
			t.Errorf("%s: Find(%q) = %q, %v; want %q", c.why, c.name, got, err, c.want)
		}
	}
	for _, entry := range []string{".", `..\first dir`, string(first)[volume:]} {
		if _, err := Find("both", []string{"PATH=" + entry + ";" + string(second), usual}, string(first)); !errors.Is(err, exec.ErrDot) {
			t.Errorf("with the relative entry %s: %v; want ErrDot", entry, err)
		}
	}
	if _, err := Find("missing", []string{path}, ""); err == nil || !strings.Contains(err.Error(), "first dir") {
		t.Errorf("the error does not list the directories: %v", err)
	}
}

func TestExplainOnWindows(t *testing.T) {
	t.Parallel()
	d := newToolDir(t)
	d.write(t, "text.exe", "not a program")
	spec := &driver.Spec{Path: d.path("text.exe")}
	_, err := os.StartProcess(spec.Path, nil, &os.ProcAttr{Files: []*os.File{nil, nil, nil}})
	var explained *exec.Error
	if err = Explain(spec, err); !errors.As(err, &explained) || errors.Is(err, exec.ErrNotFound) || !strings.Contains(err.Error(), "program") {
		t.Errorf("a text file: %v", err)
	}

	failure := func(errno windows.Errno) error { return &fs.PathError{Op: "fork/exec", Path: spec.Path, Err: errno} }
	if err := Explain(spec, failure(windows.ERROR_ACCESS_DENIED)); !errors.As(err, &explained) || !errors.Is(err, fs.ErrPermission) {
		t.Errorf("no permission: %v", err)
	}
	if err := Explain(spec, failure(windows.ERROR_NOT_ENOUGH_MEMORY)); errors.As(err, &explained) {
		t.Errorf("the command was blamed for the machine's lack of memory: %v", err)
	}
	if !Busy(failure(windows.ERROR_SHARING_VIOLATION)) || Busy(failure(windows.ERROR_ACCESS_DENIED)) {
		t.Error("Busy does not single out a sharing violation")
	}
}
