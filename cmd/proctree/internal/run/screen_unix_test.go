//go:build unix

package run

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

func TestPtyWithoutATerminal(t *testing.T) {
	t.Parallel()
	cmd := cmdtest.Command(t, "run", "--pty", "sh", "-c", `test -t 0 -a -t 1 -a -t 2 && echo "$TERM $(cat)" >/dev/tty; exit 3`)
	cmd.Env = append(os.Environ(), "TERM=")
	got := cmdtest.Start(t, cmd)()
	if got.Expect(t, 3, `^$`); got.Stdout != "xterm-256color \r\n" {
		t.Errorf("stdout = %q", got.Stdout)
	}
}

func TestPtyTakesPipedInputForData(t *testing.T) {
	t.Parallel()
	data := strings.Repeat("long", 2500) + "\n\x03\x04\x1a\x7f\x00\r\x13 token"
	copied := filepath.Join(t.TempDir(), "copy")
	cmd := cmdtest.Command(t, "run", "--pty", "sh", "-c", `test -t 1 && cat >"$0"`, copied)
	cmd.Stdin = strings.NewReader(data)
	got := cmdtest.Start(t, cmd)()
	got.Expect(t, 0, `^$`)
	if text, err := os.ReadFile(copied); string(text) != data || got.Stdout != "" {
		t.Errorf("%d bytes of %d arrived (%v), and the log has %q", len(text), len(data), err, got.Stdout)
	}
}

func TestPtyWaitsForNoPerson(t *testing.T) {
	t.Parallel()
	bash, git, dir := testenv.NeedProgram(t, "bash"), testenv.NeedProgram(t, "git"), t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "new"), []byte(strings.Repeat("line\n", 300)), 0o600); err != nil {
		t.Fatal(err)
	}
	const script = `"$0" -c core.pager='sleep 50' -c color.ui=never diff --no-index /dev/null new
		ask() { printf "$1"; IFS= read -rd "$2" answer; [[ $answer == *"$3" ]] || exit; }
		ask '\e[6n' R '[1;1'; ask '\e[c' c '[?1;2'; ask '\e]11;?\a' $'\a' 0000; echo answered`
	cmd := cmdtest.Command(t, "run", "--pty", bash, "-c", script, git)
	cmd.Dir, cmd.Env = dir, append(cmdtest.EnvAt(dir), "PAGER=sleep 50")
	got := cmdtest.Start(t, cmd)()
	if got.Expect(t, 0, `^$`); !strings.HasSuffix(got.Stdout, strings.Repeat("+line\r\n", 300)+"answered\r\n") {
		t.Errorf("stdout = %q", got.Stdout)
	}
}

func TestIdleTimeoutKeepsATerminal(t *testing.T) {
	t.Parallel()
	shell := cmdtest.StartShell(t)
	shell.Enter("stty rows 31 cols 97; " + cmdtest.SelfLine("run", "--idle-timeout", "1m", "sh", "-c",
		`test -t 1 -a ! -t 2 -a "$GIT_PAGER" = cat && stty size <&1`) + " 2>/dev/null")
	shell.Expect("31 97\r\n")
	shell.ExpectStatus(0)
}

func TestCtrlCUnderPtyIsAnInterrupt(t *testing.T) {
	t.Parallel()
	shell := cmdtest.StartShell(t)
	shell.Enter(cmdtest.SelfLine("run", "--pty", "--fail-on-leak", "--settle", "0", "sh", "-c", `(echo "at" work; sleep 50) & exec sleep 50`))
	shell.Expect("at work")
	shell.Press("\x03")
	shell.ExpectStatus(130)
}

func TestPtyEndsEveryReadersInput(t *testing.T) {
	t.Parallel()
	testenv.NeedProgram(t, "bash")
	const readers = "cat; cat; read line; HISTFILE= bash --norc -i; cat; exit 3"
	cmdtest.Run(t, "run", "--pty", "sh", "-c", readers).Expect(t, 3, `^$`)
}

func TestPtyLetsAReaderOfKeysFallIdle(t *testing.T) {
	t.Parallel()
	cmdtest.Run(t, "run", "--pty", "--idle-timeout", "0.3", "sh", "-c", "stty raw; exec cat").Expect(t, cmdline.ExitTimeout, "no output")
}

func TestPtyReportsLostOutput(t *testing.T) {
	t.Parallel()
	readOnly, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer readOnly.Close()
	path := filepath.Join(t.TempDir(), "report.json")
	cmd := cmdtest.Command(t, "run", "--pty", "--report", path, "echo", "hi")
	cmd.Stdout = readOnly
	cmdtest.Start(t, cmd)().Expect(t, cmdline.ExitFailure, "output was lost")
	if r := loadReport(t, path); r.ExitCode != int(cmdline.ExitFailure) || r.Error == nil {
		t.Errorf("the report has status %d and error %v", r.ExitCode, r.Error)
	}
}

func TestPtyHangsUpWhenItsReaderHasGone(t *testing.T) {
	t.Parallel()
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	r.Close()
	cmd := cmdtest.Command(t, "run", "--pty", "sh", "-c", `trap "" HUP; while echo more; do :; done; exit 3`)
	cmd.Stdout = w
	cmdtest.Start(t, cmd)().Expect(t, 3, `^$`)
}

// The members ignore a hang-up, which could otherwise do the work.
func TestKilledCommandTakesItsTreeOnAPty(t *testing.T) {
	t.Parallel()
	for _, d := range proctree.DefaultDrivers() {
		t.Run(d.Name(), func(t *testing.T) {
			t.Parallel()
			testenv.NeedDriver(t, d)
			b := fixture.NewBoard(t)
			stubborn := func(name string) fixture.Step {
				return fixture.Do(fixture.On(syscall.SIGHUP), fixture.IgnoreStop(), b.Mark(name), fixture.Hang())
			}
			cmd := cmdtest.Command(t, cmdtest.RunArgs("--pty --grace 0.1 --backend "+d.Name(),
				fixture.Spawn(fixture.Plain, stubborn("child")), fixture.Daemon(fixture.NewSession, stubborn("daemon")), stubborn("root"))...)
			wait := cmdtest.Start(t, cmd)
			members := []witness.Process{b.Await(t, "root"), b.Await(t, "child"), b.Await(t, "daemon")}
			cmdtest.Signal(t, cmd, syscall.SIGKILL)
			witness.AwaitGone(t, members...)
			wait()
		})
	}
}
