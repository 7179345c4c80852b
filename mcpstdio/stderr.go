package mcpstdio

import (
	"bytes"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goproctree/go-proctree/internal/environ"
	"github.com/goproctree/go-proctree/internal/stream"
)

const (
	stderrKept   = 4 << 10
	stderrBuffer = 8 << 10
)

// A stderrPipe reads a server's stderr for as long as its tree lives, passes it
// to a relay, and remembers the end.
type stderrPipe struct {
	writeEnd *os.File
	readEnd  *outpipe.Reader
	logs     *relay
	tail     tail

	fence    []byte      // see lastWords
	fenced   atomic.Bool // the fence is on its way
	caughtUp chan struct{}
	done     chan struct{}
}

func newStderrPipe(logs *relay) (*stderrPipe, error) {
	readEnd, writeEnd, err := outpipe.New()
	if err != nil {
		return nil, err
	}
	p := &stderrPipe{
		writeEnd: writeEnd,
		readEnd:  readEnd,
		logs:     logs,
		tail:     tail{limit: stderrKept},
		fence:    []byte(environ.NewToken()),
		caughtUp: make(chan struct{}),
		done:     make(chan struct{}),
	}
	go p.pump()
	return p, nil
}

// lastWords returns the end of all that has been written so far, including what
// is still in the pipe. Call it once at most.
//
// Waiting for the pipe's end would wait for the server's children too, and
// closing it would break their logging while they clean up. So it sends a fence
// through the pipe, and waits for that to come out.
func (p *stderrPipe) lastWords() []byte {
	p.fenced.Store(true)
	if _, err := p.writeEnd.Write(p.fence); err == nil {
		select {
		case <-p.caughtUp:
		case <-time.After(exitLag):
		}
	}
	return p.tail.bytes()
}

// finish passes on what is in the pipe now, and releases it.
func (p *stderrPipe) finish() {
	_ = p.writeEnd.Close()
	p.readEnd.Finish()
	<-p.done
	_ = p.readEnd.Close()
}

func (p *stderrPipe) pump() {
	defer close(p.done)
	buf := make([]byte, stderrBuffer)
	held := 0 // bytes at the front of buf that may be the start of the fence
	for {
		n, err := p.readEnd.Read(buf[held:])
		data := buf[:held+n]
		held = 0
		if p.fenced.Load() {
			if before, after, found := bytes.Cut(data, p.fence); found {
				p.emit(before)
				p.fenced.Store(false)
				close(p.caughtUp)
				data = after
			} else if err == nil {
				held = min(len(data), len(p.fence)-1)
			}
		}
		p.emit(data[:len(data)-held])
		copy(buf, data[len(data)-held:])
		if err != nil {
			return
		}
	}
}

func (p *stderrPipe) emit(data []byte) {
	_, _ = p.tail.Write(data)
	p.logs.write(data)
}

// A tail is a writer that keeps the last bytes written to it.
type tail struct {
	limit int

	mu  sync.Mutex
	buf []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.buf = append(t.buf, p...); len(t.buf) > 2*t.limit {
		t.buf = append(t.buf[:0], t.buf[len(t.buf)-t.limit:]...)
	}
	return len(p), nil
}

func (t *tail) bytes() []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	return bytes.Clone(t.buf[max(0, len(t.buf)-t.limit):])
}
