package mcprun

import (
	"io"
	"time"

	"github.com/goproctree/go-proctree/internal/stream"
)

const (
	inputChunk = 64 << 10
	maxBacklog = 64 << 20
)

// A backlog is the host's input that the server has yet to take.
type backlog struct{ stream.Queue }

func newBacklog() *backlog { return &backlog{stream.Queue{Limit: maxBacklog}} }

// fill reads input to its end, and closes b. It reads ahead of the server, so
// that the end is seen even if the server has stopped reading.
func (b *backlog) fill(input io.Reader) {
	_, _ = io.Copy(b, input) // an error is an end too
	b.Close()
}

// feed writes to server until b is closed and empty.
func (b *backlog) feed(server io.Writer) {
	chunk := make([]byte, inputChunk)
	for n, err := b.Read(chunk); err == nil; n, err = b.Read(chunk) {
		_, _ = server.Write(chunk[:n]) // a failure also ends the output
	}
}

// awaitStall returns once nothing has been taken from a closed b for d.
func (b *backlog) awaitStall(d time.Duration) {
	for left := -1; left != b.Len(); time.Sleep(d) {
		left = b.Len()
	}
}
