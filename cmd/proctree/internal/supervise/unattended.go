package supervise

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/goproctree/go-proctree/internal/environ"
	"github.com/goproctree/go-proctree/internal/terminal"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/pty"
)

// Unbuffer keeps Python from holding back what it prints to a pipe, unless the user has a say in that.
func Unbuffer(cmd *proctree.Cmd) { cmd.Env = append([]string{"PYTHONUNBUFFERED=1"}, cmd.Environ()...) }

// withoutPagers returns env for programs that will see a terminal at which nobody sits.
func withoutPagers(env []string) []string {
	// A program's own variable overrides PAGER, and its configuration too.
	more := []string{"PAGER=cat", "GIT_PAGER=cat", "GH_PAGER=cat", "AWS_PAGER=cat"}
	for _, entry := range env {
		if name, _, _ := environ.Split(entry); strings.HasSuffix(name, "PAGER") {
			more = append(more, name+"=cat")
		}
	}
	// Where a script names a pager itself, that prints all and exits.
	return append(append(env, more...), "LESS=-EFRXd~ +g9999999j", "MORE=-e -n 30000")
}

// answers returns what a plain terminal says to the usual queries. Programs follow any other
// with one of these, to learn that it is not understood.
func answers(size pty.Size) map[string]string {
	const attributes, version = "\x1b[?1;2c", "\x1b[>0;0;0c"
	all := map[string]string{
		"\x1b[5n":  "\x1b[0n",
		"\x1b[6n":  "\x1b[1;1R", // the cursor's place
		"\x1b[?6n": "\x1b[?1;1R",
		"\x1b[c":   attributes, "\x1b[0c": attributes,
		"\x1b[>c": version, "\x1b[>0c": version,
		"\x1b[18t": fmt.Sprintf("\x1b[8;%d;%dt", cmp.Or(size.Rows, 24), cmp.Or(size.Cols, 80)),
	}
	for _, end := range []string{"\a", "\x1b\\"} { // white on black, as logs are shown
		all["\x1b]10;?"+end] = "\x1b]10;rgb:ffff/ffff/ffff" + end
		all["\x1b]11;?"+end] = "\x1b]11;rgb:0000/0000/0000" + end
	}
	return all
}

// copyAnswering copies a terminal's output to dst, but for the queries, which it answers.
func copyAnswering(dst io.Writer, tty io.ReadWriter, size pty.Size) error {
	const mostPending = 256 // a program that asks and never reads must not hold up its output
	pending := make(chan string, mostPending)
	defer close(pending)
	go func() {
		for answer := range pending {
			_, _ = io.WriteString(tty, answer) // fails only as the tree ends
		}
	}()
	a := &answerer{dst: dst, answers: answers(size), pending: pending}
	_, err := io.Copy(a, tty)
	if rest := a.escapes.Rest(); err == nil && len(rest) > 0 {
		_, err = dst.Write(rest)
	}
	return err
}

type answerer struct {
	dst     io.Writer
	answers map[string]string
	pending chan<- string
	escapes terminal.Escapes
}

func (a *answerer) Write(p []byte) (int, error) {
	shown := make([]byte, 0, len(p))
	for part := range a.escapes.Split(p) {
		answer, isQuery := a.answers[string(part)]
		if !isQuery {
			shown = append(shown, part...)
			continue
		}
		select {
		case a.pending <- answer:
		default:
		}
	}
	_, err := a.dst.Write(shown)
	return len(p), err
}
