//go:build unix

package cmdtest

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/terminal/pseudo"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

// The keys that send signals.
const (
	CtrlC         = "\x03"
	CtrlZ         = "\x1a"
	CtrlBackslash = "\x1c"
)

// A Pty is a pseudo-terminal, seen from the keyboard and the screen.
type Pty struct {
	t      *testing.T
	master *os.File
	leader witness.Process // of the session

	mu     sync.Mutex
	screen []byte
	seen   int // how much of the screen Expect has passed
}

// StartOnPty makes argv the leader of a session with a new terminal.
func StartOnPty(t *testing.T, argv ...string) *Pty {
	t.Helper()
	master, slave, err := pseudo.Open(0, 0)
	testenv.Need(t, testenv.Pty, err)
	defer slave.Close()
	p := &Pty{t: t, master: master}
	testenv.Unignore(syscall.SIGHUP)

	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = slave, slave, slave
	cmd.Env = append(os.Environ(), "PS1=prompt> ", "PROMPT_COMMAND=", "TERM=vt100", "HISTFILE=", "LC_ALL=C")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	p.leader = witness.Watch(cmd.Process.Pid)
	go p.record()
	t.Cleanup(func() {
		master.Close()
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		if t.Failed() {
			p.mu.Lock()
			defer p.mu.Unlock()
			t.Logf("the screen:\n%s", strings.NewReplacer("\r", "", "\x1b", "^[").Replace(string(p.screen)))
		}
	})
	return p
}

// StartShell starts an interactive shell with job control.
func StartShell(t *testing.T) *Pty {
	t.Helper()
	p := StartOnPty(t, testenv.NeedProgram(t, "bash"), "--norc", "--noprofile", "-i", "-b")
	p.Expect("prompt> ")
	return p
}

// Control calls f with the master's descriptor.
func (p *Pty) Control(f func(fd int) error) {
	p.t.Helper()
	conn, err := p.master.SyscallConn()
	if err == nil {
		_ = conn.Control(func(fd uintptr) { err = f(int(fd)) })
	}
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *Pty) record() {
	for buf := make([]byte, 4096); ; {
		n, err := p.master.Read(buf)
		p.mu.Lock()
		p.screen = append(p.screen, buf[:n]...)
		p.mu.Unlock()
		if err != nil {
			return
		}
	}
}

// Press types keys.
func (p *Pty) Press(keys string) {
	p.t.Helper()
	if _, err := p.master.WriteString(keys); err != nil {
		p.t.Fatal(err)
	}
}

// Expect waits for the screen to match pattern, beyond the last match.
func (p *Pty) Expect(pattern string) (match string) {
	p.t.Helper()
	re := regexp.MustCompile(pattern)
	witness.Eventually(p.t, "the screen to show "+pattern, func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		at := re.FindIndex(p.screen[p.seen:])
		if at != nil {
			match = string(p.screen[p.seen:][at[0]:at[1]])
			p.seen += at[1]
		}
		return at != nil
	})
	return match
}

// ExpectStatus waits for the shell's prompt, and checks the last exit status.
func (p *Pty) ExpectStatus(want int) {
	p.t.Helper()
	if got := p.Status(); got != want {
		p.t.Errorf("got status %d, want %d", got, want)
	}
}

// Status waits for the prompt, and returns the last command's status.
func (p *Pty) Status() (status int) {
	p.t.Helper()
	p.Expect("prompt> ")
	p.Press("echo status=$?.\n")
	_, _ = fmt.Sscanf(p.Expect(`status=\d+\.`), "status=%d", &status) // the pattern has matched
	p.Expect("prompt> ")
	return status
}

// ForegroundJob returns the leader of the terminal's foreground group.
func (p *Pty) ForegroundJob() (leader witness.Process) {
	p.t.Helper()
	p.Control(func(fd int) error {
		group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
		leader = witness.Watch(group)
		return err
	})
	return leader
}

// Enter types a line.
func (p *Pty) Enter(line string) {
	p.t.Helper()
	p.Press(line + "\n")
}

// ExpectProcess waits for "label=PID." on the screen.
func (p *Pty) ExpectProcess(label string) witness.Process {
	p.t.Helper()
	pid, _ := strconv.Atoi(strings.Trim(strings.TrimPrefix(p.Expect(label+`=\d+\.`), label), "=."))
	return witness.Watch(pid)
}

// SelfLine is the test binary with these arguments, quoted for a shell.
func SelfLine(args ...string) string {
	var words []string
	for _, word := range append([]string{fixture.Path()}, args...) {
		words = append(words, "'"+strings.ReplaceAll(word, "'", `'\''`)+"'")
	}
	return strings.Join(words, " ")
}

// OnEachBackend runs test in a new shell for each backend that works here.
func OnEachBackend(t *testing.T, test func(t *testing.T, shell *Pty, backend string)) {
	t.Parallel()
	for _, d := range proctree.DefaultDrivers() {
		t.Run(d.Name(), func(t *testing.T) {
			t.Parallel()
			testenv.NeedDriver(t, d)
			test(t, StartShell(t), d.Name())
		})
	}
}

// HangUp closes the terminal, and waits for the session's leader to go.
func (p *Pty) HangUp() {
	p.t.Helper()
	p.master.Close()
	witness.AwaitGone(p.t, p.leader)
}
