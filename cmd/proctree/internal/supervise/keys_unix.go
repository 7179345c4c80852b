//go:build unix

package supervise

import (
	"bufio"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/signals"
	"github.com/goproctree/go-proctree/internal/terminal"
)

// listenerScript writes a signal's name when it gets it, and a newline for each
// line that it reads. A shell runs its traps between commands, so every signal that
// came before a question is in the answer. It exits when its input ends, and of no
// signal that a job may be sent.
const listenerScript = `trap '' TSTP TTIN TTOU USR1 USR2 ALRM ABRT XCPU XFSZ VTALRM PROF; ` +
	`for name in INT QUIT HUP TERM; do trap "printf SIG$name; woken=1" $name; done; ` +
	`while woken=; read -r line && echo || [ "$woken" ]; do :; done`

// A KeyListener tells Ctrl-C, Ctrl-\, a hangup and a TERM for the whole job from the same
// signals sent to us alone, which package os/signal cannot. It is an idle shell in our
// process group, which only the former reach. A nil *KeyListener knows nothing.
type KeyListener struct {
	shell     *exec.Cmd
	questions *os.File
	answers   *os.File
	lines     *bufio.Reader // of answers
	unclaimed string        // the names in them that nobody has asked about
}

// ListenForKeys returns nil if no shell can be started. Call it before the tree starts.
func ListenForKeys() *KeyListener {
	stdin, questions, err := os.Pipe()
	if err != nil {
		return nil
	}
	defer stdin.Close()
	answers, stdout, err := os.Pipe()
	if err != nil {
		questions.Close()
		return nil
	}
	defer stdout.Close()
	k := &KeyListener{exec.Command("/bin/sh", "-c", listenerScript), questions, answers, bufio.NewReader(answers), ""}
	k.shell.Stdin, k.shell.Stdout, k.shell.Env, k.shell.Dir = stdin, stdout, []string{}, "/"
	if k.shell.Start() != nil {
		k.closePipes()
		return nil
	}
	return k
}

// IsKeyListener reports whether a command line is the shell's.
func IsKeyListener(args []string) bool {
	return slices.Equal(args, []string{"/bin/sh", "-c", listenerScript})
}

// Pid returns the shell's, or 0. It never forks.
func (k *KeyListener) Pid() int {
	if k == nil {
		return 0
	}
	return k.shell.Process.Pid
}

// ask takes in what has reached our group so far. Once the shell has failed to answer,
// nothing is known any more.
func (k *KeyListener) ask() (known bool) {
	if k == nil {
		return false
	}
	_ = k.answers.SetReadDeadline(time.Now().Add(listenerTimeout))
	_, _ = k.questions.WriteString("\n") // if this fails, so does the read
	answer, err := k.lines.ReadString('\n')
	if k.unclaimed += strings.TrimSpace(answer); err != nil {
		k.closePipes()
	}
	return err == nil
}

// heard returns the signal of one key that has reached our group, or 0. A second one stays for
// the next call, since our own copy of it may still be on its way.
func (k *KeyListener) heard() (sig syscall.Signal, known bool) {
	if !k.ask() {
		return 0, false
	}
	for _, key := range []syscall.Signal{syscall.SIGINT, syscall.SIGQUIT} {
		if k.claim(key) {
			return key, true
		}
	}
	return 0, true
}

// claim reports whether sig is among the unclaimed, and takes it out once.
func (k *KeyListener) claim(sig syscall.Signal) bool {
	before, after, found := strings.Cut(k.unclaimed, signals.Name(sig))
	k.unclaimed = before + after
	return found && signals.Name(sig) != ""
}

// ReachedJob reports whether sig, which has just arrived, went to our whole process group.
// Where that is not known, it assumes so of a key that t could have sent.
func (k *KeyListener) ReachedJob(sig syscall.Signal, t *terminal.Terminal) bool {
	if !k.ask() {
		return IsKeySignal(sig) && t.CouldSend(sig)
	}
	return k.claim(sig)
}

// Close ends the shell.
func (k *KeyListener) Close() {
	if k != nil {
		k.closePipes()
		_ = k.shell.Process.Kill() // it may be stopped
		_ = k.shell.Wait()
	}
}

func (k *KeyListener) closePipes() {
	k.questions.Close()
	k.answers.Close()
}
