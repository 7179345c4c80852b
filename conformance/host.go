package conformance

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

// A driver cannot be sent to another process. So a case that needs a host of its
// own runs the test binary again, selecting only itself, and finds there by
// hostVariable that it is to play the host.
const hostVariable = "PROCTREE_CONFORMANCE_HOST"

const (
	markHost    = "host"
	markSkipped = "skipped"
)

// asHost reports whether this process is a case's host, and if so returns the
// board that it shares with the case.
func asHost(t *testing.T) (fixture.Board, bool) {
	t.Helper()
	b := fixture.Board{Dir: os.Getenv(hostVariable)}
	if b.Dir == "" {
		return b, false
	}
	must(t, b.Post(markHost))
	return b, true
}

func hostArgv(t *testing.T) []string {
	levels := strings.Split(t.Name(), "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	return []string{fixture.Path(), "-test.v", "-test.run=" + strings.Join(levels, "/"), "-test.timeout=" + fixture.Lifetime.String()}
}

// hostEnv puts the host's temporary files on the board, as it may not live to
// remove them.
func hostEnv(b fixture.Board) []string {
	cmd := exec.Cmd{Env: append(os.Environ(), hostVariable+"="+b.Dir, "TMPDIR="+b.Dir, "TMP="+b.Dir,
		"GORACE="+os.Getenv("GORACE")+" atexit_sleep_ms=0")}
	return cmd.Environ() // without duplicates
}

// A host is the process that plays the host for a case.
type host struct {
	witness.Process
	output string        // the file that has its stdout and stderr
	exited chan struct{} // closed once err is set
	err    error
}

// startHost starts t's host in a session of its own. terminal, if not nil,
// becomes its controlling terminal.
func startHost(t *testing.T, b fixture.Board, terminal *os.File) *host {
	t.Helper()
	argv, output := hostArgv(t), outputFile(t, b)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = hostEnv(b), output, output
	cmd.SysProcAttr = ownSession(terminal != nil)
	if terminal != nil {
		cmd.Stdin = terminal
	}
	must(t, cmd.Start())
	h := &host{Process: witness.Watch(cmd.Process.Pid), output: output.Name(), exited: make(chan struct{})}
	go func() {
		h.err = cmd.Wait()
		close(h.exited)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGKILL)
		<-h.exited
	})
	return h
}

// reached waits for the mark, and returns false if the host exits without it.
// The host's own timeout bounds the wait.
func (h *host) reached(t *testing.T, b fixture.Board, mark string) bool {
	marked := func() bool { return len(b.Marks(mark)) > 0 }
	_ = witness.Poll(t.Context(), func() bool { return marked() || !h.Alive() })
	return marked()
}

func (h *host) wrote() string {
	text, _ := os.ReadFile(h.output)
	return string(text)
}

// inOwnHost runs body, which may alter or endanger its process, in a host, and
// gives t the verdict.
func inOwnHost(t *testing.T, terminal *os.File, body func()) {
	t.Helper()
	if b, ok := asHost(t); ok {
		defer reportSkip(t, b)
		body()
		return
	}
	b := fixture.NewBoard(t)
	h := startHost(t, b, terminal)
	h.verdict(t, b)
}

func reportSkip(t *testing.T, b fixture.Board) {
	if t.Skipped() {
		must(t, b.Post(markSkipped))
	}
}

// verdict waits for the host, and stops t if the case failed or was skipped there.
func (h *host) verdict(t *testing.T, b fixture.Board) {
	t.Helper()
	<-h.exited
	switch {
	case h.err != nil:
		t.Fatalf("the case failed in its own process: %v", h.err)
	case len(b.Marks(markHost)) == 0:
		t.Fatal("running the test binary again did not reach this case")
	case len(b.Marks(markSkipped)) > 0:
		reasons := regexp.MustCompile(`\.go:\d+: (.*)`).FindAllStringSubmatch(h.wrote(), -1)
		t.Skip(reasons[len(reasons)-1][1])
	}
}
