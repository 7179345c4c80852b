package mcpstdio_test

import (
	"bufio"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/mcpstdio"
)

const noise = "Server v1.0 ready\n\n[INFO] listening\n" +
	`{"level":"info","msg":"got \"jsonrpc\":\"2.0\"","req":{"jsonrpc":"2.0","method":"ping"}}` + "\n" +
	`{"jsonrpc":"2.0","id":1,"result":{"text":"cut short}}` + "\n"

// output returns the messages of a server that exits at the end of its stdin.
func output(t *testing.T, s mcpstdio.Server) string {
	t.Helper()
	conn := start(t, s)
	if err := conn.CloseWrite(); err != nil {
		t.Fatal(err)
	}
	out, err := readAll(t, conn)
	if err != nil {
		t.Fatal(err)
	}
	mustClose(t, conn)
	return out
}

func TestStrayLinesGoToStderr(t *testing.T) {
	t.Parallel()
	var stderr log
	s := server(fixture.Print(noise+ping+noise+pong), fixture.Drain())
	s.Stderr = &stderr
	if got := output(t, s); got != ping+pong {
		t.Errorf("read %q", got)
	}
	stderr.want(t, noise+noise)
}

func TestStrayIsKeptApartAlsoDuringClose(t *testing.T) {
	t.Parallel()
	var stderr, stray log
	s := server(fixture.PrintErr("log\n"), fixture.Drain(), fixture.Print(pong+"goodbye"))
	s.Stderr, s.Stray = &stderr, &stray
	mustClose(t, start(t, s))
	stderr.want(t, "log\n")
	stray.want(t, "goodbye\n")
}

func TestStrict(t *testing.T) {
	t.Parallel()
	s := server(fixture.Print(ping+"oops \x1b[2J\r\n"+pong), fixture.Drain())
	s.Strict = true
	conn := start(t, s)
	got, err := readAll(t, conn)
	if line := as[*mcpstdio.StrayError](t, err).Line; got != ping || string(line) != "oops \x1b[2J" {
		t.Errorf("read %q, then the stray line %q", got, line)
	}
	wantText(t, conn.Err(), `"oops \x1b[2J"`)
	witness.AwaitGone(t, witness.Watch(conn.Cmd().Pid())) // with no Close
}

func TestStrictCoversTheWayOut(t *testing.T) {
	t.Parallel()
	s := server(fixture.Drain(), fixture.Print("goodbye\n"))
	s.Strict = true
	conn := start(t, s)
	mustClose(t, conn)
	wantText(t, as[*mcpstdio.StrayError](t, conn.Err()), "goodbye")
}

func TestFraming(t *testing.T) {
	t.Parallel()
	odd := `{ "method" : "é\u00e9\/",	"jsonrpc":"2.0", "params":[1.0E+2] }`
	got := output(t, server(
		fixture.Print("\ufeff"+strings.TrimSpace(ping)+"\r\n"+pong+ping[:9]),
		fixture.Sleep(soon),
		fixture.Print(ping[9:]+" "+odd+" \n"+strings.TrimSpace(pong)),
		fixture.Drain()))
	if want := ping + pong + ping + odd + "\n" + pong; got != want {
		t.Errorf("read %q, want %q", got, want)
	}
}

const bigStart, bigEnd = `{"jsonrpc":"2.0","id":1,"result":"`, `"}`

// big prints a message of that size.
func big(size int) fixture.Step {
	return fixture.Do(fixture.Print(bigStart), fixture.Flood(1, size-len(bigStart+bigEnd)), fixture.Print(bigEnd+"\n"))
}

func TestLargeMessage(t *testing.T) {
	t.Parallel()
	const size = 20 << 20
	got := output(t, server(big(size), fixture.Print(pong), fixture.Drain()))
	if got != bigStart+strings.Repeat("x", size-len(bigStart+bigEnd))+bigEnd+"\n"+pong {
		t.Errorf("read %d bytes that are not the two messages", len(got))
	}
}

func TestOverTheCap(t *testing.T) {
	t.Parallel()
	const limit = 100_000
	for name, step := range map[string]fixture.Step{"by one byte": big(limit + 1), "endless": fixture.Flood(1, 1<<30)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := hurried(big(limit), step, fixture.Print(pong), fixture.Hang())
			s.MaxMessage = limit
			conn := start(t, s)
			got, err := readAll(t, conn)
			if tooLarge := as[*mcpstdio.TooLargeError](t, err); len(got) != limit+1 || tooLarge.Limit != limit {
				t.Errorf("read %d bytes, then %v", len(got), err)
			}
			wantText(t, conn.Err(), "MaxMessage", fmt.Sprint(limit))
			mustClose(t, conn)
		})
	}
}

func TestBlockedStderrStallsNothing(t *testing.T) {
	t.Parallel()
	const size = 8 << 20
	stderr := log{gate: make(chan struct{})}
	s := server(fixture.Flood(2, size), fixture.Print("\n"+pong), fixture.Drain())
	s.Stderr = &stderr
	if got := output(t, s); got != pong {
		t.Errorf("read %q", got)
	}

	close(stderr.gate)
	stderr.await(t, "blocked]")
	kept, note, _ := strings.Cut(stderr.String(), "\n[mcpstdio: ")
	var dropped int
	if _, err := fmt.Sscanf(note, "dropped %d bytes", &dropped); err != nil {
		t.Fatalf("the note is %q: %v", note, err)
	}
	if len(kept) > 2<<20 || len(kept)+dropped != size+1 {
		t.Errorf("kept %d and dropped %d of %d bytes", len(kept), dropped, size+1)
	}
}

// Not parallel, since it counts the whole process's allocations.
func TestAMessageIsNotCopied(t *testing.T) {
	const size, rounds = 512 << 10, 10
	echo := server(fixture.Cat())
	echo.KeepNothing = true // or Windows would look for programs to spare meanwhile
	conn := start(t, echo)
	reader := bufio.NewReaderSize(conn, 2*size)
	message := []byte(bigStart + strings.Repeat(`x\n`, size/3) + bigEnd + "\n")
	round := func() {
		write := background(t, func() error { return writeLarge(conn, message) })
		if line, err := reader.ReadSlice('\n'); errors.Join(err, write()) != nil || len(line) != len(message) {
			t.Fatalf("read %d of %d bytes: %v", len(line), len(message), err)
		}
	}
	round() // grows the buffers
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range rounds {
		round()
	}
	runtime.ReadMemStats(&after)
	if each := (after.TotalAlloc - before.TotalAlloc) / rounds; each > size/10 {
		t.Errorf("%d bytes are allocated for each message of %d", each, size)
	}
}

// A turnstile is a writer that counts its callers, and holds them at its gate.
type turnstile struct {
	log
	callers atomic.Int32
}

func (w *turnstile) Write(p []byte) (int, error) {
	w.callers.Add(1)
	return w.log.Write(p)
}

func TestOneWriterForStderrAndStrayIsCalledInTurn(t *testing.T) {
	t.Parallel()
	both := &turnstile{log: log{gate: make(chan struct{})}}
	s := server(fixture.PrintErr("log\n"), fixture.Print("banner\n"), fixture.Drain())
	s.Stderr, s.Stray = both, both
	conn, began := start(t, s), time.Now()
	if mustClose(t, conn); time.Since(began) < 500*time.Millisecond {
		t.Error("Close did not wait for the writer")
	}
	if n := both.callers.Load(); n > 1 {
		t.Errorf("%d writes at the same time", n)
	}
	close(both.gate)
	both.await(t, "log\n")
	both.await(t, "banner\n")
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestWritersNeedNotBeComparable(t *testing.T) {
	t.Parallel()
	var stderr, stray log
	s := server(fixture.PrintErr("log\n"), fixture.Print("banner\n"), fixture.Drain())
	s.Stderr, s.Stray = writerFunc(stderr.Write), writerFunc(stray.Write)
	mustClose(t, start(t, s))
	stderr.await(t, "log\n")
	stray.await(t, "banner\n")
}

func TestStrictBlamesTheCrashThatCutAMessageShort(t *testing.T) {
	t.Parallel()
	s := server(fixture.Print(ping+pong[:20]), fixture.PrintErr("out of memory"), fixture.Exit(5))
	s.Strict = true
	conn := start(t, s)
	got, err := readAll(t, conn)
	if got != ping {
		t.Errorf("read %q", got)
	}
	wantExit(t, err, 5)
	wantText(t, conn.Err(), "out of memory")
}

func TestStrictCoversALastLineWithNoNewline(t *testing.T) {
	t.Parallel()
	s := server(fixture.Drain(), fixture.Print("goodbye"))
	s.Strict = true
	conn := start(t, s)
	mustClose(t, conn)
	wantText(t, as[*mcpstdio.StrayError](t, conn.Err()), "goodbye")
}

func TestMessageBehindOtherTextIsDelivered(t *testing.T) {
	t.Parallel()
	var stray log
	s := server(fixture.Print("\x1b]9;4;0\a"+pong+"Loading... "+ping), fixture.Drain())
	s.Stray = &stray
	if got := output(t, s); got != pong+ping {
		t.Errorf("read %q", got)
	}
	stray.want(t, "\x1b]9;4;0\a\nLoading... \n")
}
