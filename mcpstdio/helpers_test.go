package mcpstdio_test

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/mcpstdio"
	"github.com/goproctree/go-proctree/proctree"
)

const (
	ping  = `{"jsonrpc":"2.0","id":1,"method":"ping"}` + "\n"
	pong  = `{"jsonrpc":"2.0","id":1,"result":{}}` + "\n"
	never = time.Hour // a wait that a test must not have to sit through
	soon  = 20 * time.Millisecond
)

// server runs steps, and has all the time it needs to exit.
func server(steps ...fixture.Step) mcpstdio.Server {
	return mcpstdio.Server{Command: fixture.Path(), Args: fixture.Args(steps...), Stderr: io.Discard, ExitWait: never}
}

// hurried is a server that is soon stopped.
func hurried(steps ...fixture.Step) mcpstdio.Server {
	s := server(steps...)
	s.ExitWait, s.Grace = soon, soon
	return s
}

func start(t *testing.T, s mcpstdio.Server) *mcpstdio.Conn {
	t.Helper()
	conn, err := mcpstdio.Start(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(conn.Cmd().Kill(), conn.Close()); err != nil {
			t.Error(err)
		}
	})
	return conn
}

// background starts f, and returns a function that waits for its result.
func background(t *testing.T, f func() error) func() error {
	result := make(chan error, 1)
	go func() { result <- f() }()
	return func() error {
		t.Helper()
		select {
		case err := <-result:
			return err
		case <-time.After(witness.Patience):
			t.Fatal("a call hangs")
			return nil
		}
	}
}

func mustClose(t *testing.T, conn *mcpstdio.Conn) {
	t.Helper()
	if err := background(t, conn.Close)(); err != nil {
		t.Fatal(err)
	}
}

func readAll(t *testing.T, conn *mcpstdio.Conn) (string, error) {
	t.Helper()
	var out strings.Builder
	err := background(t, func() error { _, err := io.Copy(&out, conn); return err })()
	return out.String(), err
}

// writeLarge is one Write, except on Windows: Wine can lose a thread that writes
// 64 KiB or more to a pipe in one call.
func writeLarge(conn *mcpstdio.Conn, p []byte) error {
	for len(p) > 0 {
		n := len(p)
		if runtime.GOOS == "windows" {
			n = min(n, 32<<10)
		}
		if _, err := conn.Write(p[:n]); err != nil {
			return err
		}
		p = p[n:]
	}
	return nil
}

// echo checks that a server which runs fixture.Cat is answering.
func echo(conn *mcpstdio.Conn) error {
	if _, err := io.WriteString(conn, ping); err != nil {
		return err
	}
	line, err := bufio.NewReader(conn).ReadString('\n')
	if err == nil && line != ping {
		err = errors.New("the echo is " + line)
	}
	return err
}

func as[E error](t *testing.T, err error) E {
	t.Helper()
	target, ok := errors.AsType[E](err)
	if !ok {
		t.Fatalf("got error %v, want a %T", err, target)
	}
	return target
}

func wantExit(t *testing.T, err error, code int) {
	t.Helper()
	if got := as[*proctree.ExitError](t, err).ExitCode(); got != code {
		t.Errorf("exit code %d, want %d: %v", got, code, err)
	}
}

func wantText(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

// A log is a buffer for concurrent use, whose writes wait for gate if it is set.
type log struct {
	gate chan struct{}
	mu   sync.Mutex
	buf  bytes.Buffer
}

func (l *log) Write(p []byte) (int, error) {
	if l.gate != nil {
		<-l.gate
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.buf.Write(p)
}

func (l *log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.buf.String()
}

func (l *log) await(t *testing.T, text string) {
	t.Helper()
	witness.Eventually(t, text+" in the log", func() bool { return strings.Contains(l.String(), text) })
}

// want waits for as much as text, since Close gives a writer only so long.
func (l *log) want(t *testing.T, text string) {
	t.Helper()
	witness.Eventually(t, "the whole log", func() bool { return len(l.String()) >= len(text) })
	if got := l.String(); got != text {
		t.Errorf("the log has %d bytes and ends in %q, want %d and %q", len(got), got[max(len(got)-200, 0):], len(text), text[max(len(text)-200, 0):])
	}
}
