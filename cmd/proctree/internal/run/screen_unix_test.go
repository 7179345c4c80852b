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
	cmd := cmdtest.Command(t, "run", "--pty", "sh", "-c", `test -t 0 -a -t 1 -a -t 2 && echo "$TERM $(tr a-z A-Z)" >&2; exit 3`)
	cmd.Stdin, cmd.Env = strings.NewReader("no newline"), append(os.Environ(), "TERM=")
	got := cmdtest.Start(t, cmd)()
	if got.Expect(t, 3, `^$`); !strings.HasSuffix(got.Stdout, "xterm-256color NO NEWLINE\r\n") {
		t.Errorf("stdout = %q", got.Stdout)
	}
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

// The members ignore the hang-up, which would otherwise do the work.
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
