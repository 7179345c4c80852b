//go:build unix

package run

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
)

func writeScript(t *testing.T, path, text string) {
	t.Helper()
	syscall.ForkLock.RLock() // a child forked now would hold the file open, and make it busy
	defer syscall.ForkLock.RUnlock()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o700)); err != nil {
		t.Fatal(err)
	}
}

func TestProgramIsFoundAndRunAsByAShell(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeScript(t, dir+"/local/lint", `echo local "$@"`) // with no #! line
	writeScript(t, dir+"/global/lint", "#!/bin/sh\necho global")
	writeScript(t, dir+"/global/foreign", "\x7fELF\x00\x00\necho ran")
	run := func(args ...string) cmdtest.Outcome {
		cmd := cmdtest.Command(t, append([]string{"run"}, args...)...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "PATH=./local:"+dir+"/global")
		return cmdtest.Start(t, cmd)()
	}
	if got, want := run("lint", "a  b"), (cmdtest.Outcome{Stdout: "local a  b\n"}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	run("foreign").Expect(t, cmdline.ExitCannotRun, "neither a program")
}

func TestFlagsOfGNUTimeout(t *testing.T) {
	t.Parallel()
	for flags, status := range map[string]cmdline.Status{
		"-s INT -k 30":                              cmdline.ExitTimeout,
		"--preserve-status -k5 -sKILL":              cmdline.StatusOfSignal(syscall.SIGKILL),
		"--preserve-status -s USR1 --kill-after=30": cmdline.StatusOfSignal(syscall.SIGUSR1),
		"--preserve-status -k 0":                    cmdline.StatusOfSignal(syscall.SIGTERM),
		"--preserve-status -s CONT -k 0.1":          cmdline.StatusOfSignal(syscall.SIGKILL),
		"--preserve-status --dump-signal ALRM":      cmdline.StatusOfSignal(syscall.SIGALRM),
	} {
		cmdtest.Run(t, strings.Fields("run --timeout 0.1 "+flags+" sleep 40")...).Expect(t, status, "timed out")
	}
}

func TestAllowedLeakIsStoppedButNotCounted(t *testing.T) {
	t.Parallel()
	const long = "a-name-longer-than-the-kernel-keeps"
	dir := t.TempDir()
	for _, path := range []string{long, "other/" + long} {
		writeScript(t, dir+"/"+path, "#!/bin/sh\necho; exec >&-; read line <&3")
	}
	for _, c := range []struct {
		command, allowed string
		status           cmdline.Status
	}{
		{"$PWD/" + long, long, 0},
		{"$PWD/" + long, "./" + long, 0},
		{"./" + long, dir + "/" + long, 0},
		{"sh -e " + long + " -c", long, 0},
		{"sh " + long, "/bin/sh", 0},
		{"$PWD/" + long, "other/" + long, cmdline.ExitLeak},
		{"$PWD/" + long, long + "-too", cmdline.ExitLeak},
		{"sh " + long + " operand", "operand", cmdline.ExitLeak},
	} {
		t.Run("", func(t *testing.T) {
			t.Logf("%s with --allow-leak %s", c.command, c.allowed)
			cmd := cmdtest.Command(t, "run", "--settle", "0", "--fail-on-leak", "--allow-leak", "other", "--allow-leak", c.allowed,
				"sh", "-c", "exec 3<&0; x=$("+c.command+" &)")
			cmd.Dir = dir
			if _, err := cmd.StdinPipe(); err != nil {
				t.Fatal(err)
			}
			cmdtest.Start(t, cmd)().Expect(t, c.status, map[cmdline.Status]string{0: `^$`, cmdline.ExitLeak: "stopped 1 leftover"}[c.status])
		})
	}
}

// Our own memory must not pass for the command's.
func TestStatsOfAShortCommand(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "report.json")
	got := cmdtest.Run(t, "run", "--stats", "--report", path, "true")
	got.Expect(t, 0, `^proctree: time [\d.]+s, CPU \S+, peak memory (at most )?[\d.]+ [KM]iB\n$`)
	usage, bounded := loadReport(t, path).Usage, strings.Contains(got.Stderr, "at most")
	if bounded != (usage.PeakMemoryAtMostBytes != nil) || bounded != (usage.PeakMemoryBytes == nil) {
		t.Errorf("the report has %+v after %q", usage, got.Stderr)
	}
}

func TestIdleTimeout(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{"", "--pty"} {
		cmdtest.Run(t, strings.Fields("run --idle-timeout 0.5 "+flags+" sleep 40")...).
			Expect(t, cmdline.ExitTimeout, `^proctree: no output for 500ms.*\n  \d+  \S+  sleep 40\n$`)
	}
}

func TestReportForEachPackage(t *testing.T) {
	t.Parallel()
	reports := t.TempDir()
	for range 2 {
		cmd := cmdtest.Command(t, "run", "--report", reports+"/{package}.json", "true", "x")
		cmd.Dir = filepath.Join(t.TempDir(), "util")
		if err := os.Mkdir(cmd.Dir, 0o700); err != nil {
			t.Fatal(err)
		}
		cmdtest.Start(t, cmd)().Expect(t, 0, `^$`)
	}
	paths, _ := filepath.Glob(reports + "/util-*.json")
	if len(paths) != 2 {
		t.Fatalf("reports: %q, want one for each directory", paths)
	}
	if r := loadReport(t, paths[0]); filepath.Base(*r.Directory) != "util" || !slices.Equal(r.Command, []string{"true", "x"}) {
		t.Errorf("command %q in %q", r.Command, *r.Directory)
	}
}
