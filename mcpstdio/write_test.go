package mcpstdio_test

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
)

var largeMessage = bigStart + strings.Repeat("x", 1<<20) + bigEnd + "\n"

func TestDeadlinesLoseNothing(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	conn := start(t, server(fixture.Print(ping[:9]), board.Mark("half"), board.After("go"), fixture.Print(ping[9:]), fixture.Cat()))
	board.Await(t, "half")
	_ = conn.SetDeadline(time.Now().Add(5 * soon))
	read := background(t, func() error { _, err := conn.Read(make([]byte, 1)); return err })
	n, err := io.WriteString(conn, largeMessage)
	if readErr := read(); !errors.Is(err, os.ErrDeadlineExceeded) || !errors.Is(readErr, os.ErrDeadlineExceeded) {
		t.Fatalf("the write gave %v, and the read %v", err, readErr)
	}

	if err := errors.Join(conn.SetDeadline(time.Time{}), board.Post("go")); err != nil {
		t.Fatal(err)
	}
	write := background(t, func() error {
		_, err := io.WriteString(conn, largeMessage[n:])
		return errors.Join(err, conn.CloseWrite())
	})
	got, err := readAll(t, conn)
	if err = errors.Join(err, write()); err != nil || got != ping+largeMessage {
		t.Errorf("read %d bytes, and %v", len(got), err)
	}
}

func TestReadDeadlineDoesNotStopCloseFromDraining(t *testing.T) {
	t.Parallel()
	conn := start(t, server(fixture.Drain(), big(1<<20)))
	_ = conn.SetReadDeadline(time.Now())
	if mustClose(t, conn); conn.Err() != nil {
		t.Error(conn.Err())
	}
}

func TestCloseLetsAWriteFinish(t *testing.T) {
	t.Parallel()
	conn := start(t, server(fixture.Cat()))
	// The echo of the first message shows that the Write has begun, and the rest
	// cannot all be written until more is read.
	sent := ping + strings.Repeat(bigStart+strings.Repeat("x", 32<<10)+bigEnd+"\n", 10)
	write := background(t, func() error { _, err := io.WriteString(conn, sent); return err })
	if _, err := io.ReadFull(conn, make([]byte, len(ping))); err != nil {
		t.Fatal(err)
	}
	_ = conn.CloseWrite()
	got, err := readAll(t, conn)
	if err = errors.Join(err, write()); err != nil || ping+got != sent {
		t.Errorf("%d of %d bytes came back, and %v", len(ping+got), len(sent), err)
	}
}
