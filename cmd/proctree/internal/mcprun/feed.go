package mcprun

import (
	"bytes"
	"io"
	"sync"
	"time"
)

const (
	inputChunk = 64 << 10
	maxBacklog = 64 << 20
)

// A backlog is a pipe that holds about maxBacklog bytes, however they are split.
type backlog struct {
	changed *sync.Cond // its lock guards the rest
	data    bytes.Buffer
	closed  bool
}

func newBacklog() *backlog { return &backlog{changed: sync.NewCond(new(sync.Mutex))} }

// fill reads input to its end, and closes b. It reads ahead of the server, so
// that the end is seen even if the server has stopped reading.
func (b *backlog) fill(input io.Reader) {
	_, _ = io.Copy(b, input) // an error is an end too
	b.close()
}

// feed writes to server until b is closed and empty.
func (b *backlog) feed(server io.Writer) {
	chunk := make([]byte, inputChunk)
	for n := b.take(chunk); n > 0; n = b.take(chunk) {
		_, _ = server.Write(chunk[:n]) // a failure also ends the output
	}
}

func (b *backlog) Write(p []byte) (int, error) {
	b.changed.L.Lock()
	defer b.changed.L.Unlock()
	for b.data.Len() >= maxBacklog {
		b.changed.Wait()
	}
	b.changed.Broadcast()
	return b.data.Write(p)
}

// take moves the oldest bytes to p. It returns 0 only after the last.
func (b *backlog) take(p []byte) int {
	b.changed.L.Lock()
	defer b.changed.L.Unlock()
	for b.data.Len() == 0 && !b.closed {
		b.changed.Wait()
	}
	b.changed.Broadcast()
	return copy(p, b.data.Next(len(p)))
}

// awaitStall returns once nothing has been taken from a closed b for d.
func (b *backlog) awaitStall(d time.Duration) {
	for left := -1; left != b.size(); time.Sleep(d) {
		left = b.size()
	}
}

func (b *backlog) size() int {
	b.changed.L.Lock()
	defer b.changed.L.Unlock()
	return b.data.Len()
}

func (b *backlog) close() {
	b.changed.L.Lock()
	defer b.changed.L.Unlock()
	b.closed = true
	b.changed.Broadcast()
}
