package run

import (
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

// onUncontained runs test in a new shell for each backend that gives a tree a
// process group of its own. Its run is the command line up to the flags.
func onUncontained(t *testing.T, test func(t *testing.T, shell *pty, run string)) {
	t.Parallel()
	for _, backend := range []string{"pgroup", "polling"} {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			test(t, startShell(t), selfLine("run", "--backend", backend)+" ")
		})
	}
}

// expectProcess waits for "label=PID." on the screen.
func (p *pty) expectProcess(label string) witness.Process {
	p.t.Helper()
	pid, _ := strconv.Atoi(strings.Trim(strings.TrimPrefix(p.expect(label+`=\d+\.`), label), "=."))
	return witness.Watch(pid)
}

const bareOrphan = `(nohup env -i sleep 40 >/dev/null 2>&1 & echo orphan=$!.)`

func TestOrphanWithNoMarkerIsEndedInATerminal(t *testing.T) {
	onUncontained(t, func(t *testing.T, shell *pty, run string) {
		shell.enter(run + "--settle 0.1 --fail-on-leak sh -c '" + bareOrphan + "; sleep 0.2'")
		orphan := shell.expectProcess("orphan")
		shell.expectStatus(123)
		witness.Gone(t, orphan)

		shell.enter(run + "--timeout 3 sh -c '" + bareOrphan + "; sleep 40'")
		orphan = shell.expectProcess("orphan")
		shell.expectStatus(124)
		witness.Gone(t, orphan)

		shell.enter(run + "--grace 0.1 sh -c '" + bareOrphan + "; sleep 40'")
		orphan = shell.expectProcess("orphan")
		signalProcess(t, shell.foregroundJob(), syscall.SIGKILL)
		witness.AwaitGone(t, orphan)
	})
}

func TestScriptsOwnOrphanIsSpared(t *testing.T) {
	onUncontained(t, func(t *testing.T, shell *pty, run string) {
		// The stranger is born in our group while the tree runs, and loses its parent.
		pipe := filepath.Join(t.TempDir(), "pipe")
		shell.enter(`mkfifo ` + pipe + `; sh -c '{ cat $0; env -i sleep 40 & echo stranger=$!.; : >$0; } & "$@"' ` + pipe + " " +
			run + `--settle 0 --fail-on-leak sh -c ': >$0; sleep 0.2; cat $0' ` + pipe)
		stranger := shell.expectProcess("stranger")
		shell.expectStatus(0)
		signalProcess(t, stranger, syscall.SIGKILL) // which fails if it has gone
	})
}

// Once the tree has the terminal, the keys reach nothing else by themselves.
func TestKeysAfterAPromptReachTheScript(t *testing.T) {
	onUncontained(t, func(t *testing.T, shell *pty, run string) {
		shell.enter(`bash -c '"$@"; exit 5' script ` + run + "sed s/a/b/")
		shell.enter("cat")
		shell.expect("cbt")
		sed, _ := proctable.System.Lookup(shell.foregroundJob().Pid)
		shell.press(ctrlZ)
		shell.expect("(?s)Stopped.*prompt> ")
		// The shell has seen only the script stop, and no person types fg this fast.
		witness.Eventually(t, "proctree to stop", func() bool {
			supervisor, _ := proctable.System.Lookup(sed.Parent)
			return supervisor.Stopped
		})
		shell.enter("fg")
		shell.expect("sed s/a/b/")
		shell.enter("hat")
		shell.expect("hbt")
		shell.press(ctrlC)
		shell.expectStatus(130)
	})
}

func TestPagerGetsTheTerminalBack(t *testing.T) {
	onUncontained(t, func(_ *testing.T, shell *pty, run string) {
		shell.enter(run + `sh -c 'read line; echo "$line"; exec yes' | { read first; ` + selfLine("password") + "; }")
		shell.enter("first")
		shell.expect("Password: ")
		shell.enter("sesame")
		shell.expect("read 6 letters")
		shell.expectStatus(0)
	})
}

func TestPromptWhereStopSignalsAreIgnored(t *testing.T) {
	onUncontained(t, func(t *testing.T, shell *pty, run string) {
		for _, line := range []string{
			run + testenv.NeedProgram(t, "timeout") + " --foreground 40 " + selfLine("password"),
			"echo $(" + run + selfLine("password") + ")",
			run + run + selfLine("password"),
		} {
			shell.enter(line)
			shell.expect("Password: ")
			shell.enter("sesame")
			shell.expect("read 6 letters")
			shell.expectStatus(0)
		}
	})
}

func TestPtyPassesKeysAndSize(t *testing.T) {
	t.Parallel()
	shell := startShell(t)
	resize := func(rows, cols uint16) {
		shell.control(func(fd int) error {
			return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: rows, Col: cols})
		})
	}
	resize(30, 200)
	shell.enter(selfLine("run", "--pty", "sh", "-c", `trap 'stty size' WINCH; trap 'exit 7' INT; stty size; for i in $(seq 400); do sleep 0.1; done`))
	shell.expect("30 200")
	resize(50, 132)
	shell.expect("50 132")
	shell.press(ctrlC)
	shell.expectStatus(7)
}
