package stream

import (
	"bytes"
	"io"
	"sync"
)

// queueKept is the most memory that an empty Queue keeps.
const queueKept = 128 << 10

// A Queue is a pipe in memory. Its methods may be called concurrently.
type Queue struct {
	Limit int // it is full with so many bytes

	mu                 sync.Mutex
	data               bytes.Buffer
	midLine            bool // the last byte that was read ends no line
	closed, discarding bool
	ready, roomy       condition
}

// Write adds all of p, once the queue is not full.
func (q *Queue) Write(p []byte) (int, error) {
	<-q.Room()
	q.Put(p)
	return len(p), nil
}

// Put adds the parts together, even to a queue that is full or closed.
func (q *Queue) Put(parts ...[]byte) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.discarding {
		for _, p := range parts {
			q.data.Write(p)
		}
		q.announce()
	}
}

// Read waits for the oldest bytes. It gives io.EOF once the queue is closed and empty.
func (q *Queue) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil && len(p) > 0 {
		<-q.Ready()
		n, err = q.take(p)
	}
	return n, err
}

func (q *Queue) take(p []byte) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed && q.data.Len() == 0 {
		return 0, io.EOF
	}
	n := copy(p, q.data.Next(len(p)))
	if n > 0 {
		q.midLine = p[n-1] != '\n'
	}
	if q.data.Len() == 0 && q.data.Cap() > queueKept {
		q.data = bytes.Buffer{}
	}
	q.announce()
	return n, nil
}

// Ready returns a channel that is closed when a Read would not wait.
func (q *Queue) Ready() <-chan struct{} { return q.await(&q.ready) }

// Room returns a channel that is closed when a Write would not wait.
func (q *Queue) Room() <-chan struct{} { return q.await(&q.roomy) }

// Len returns how many bytes have yet to be read.
func (q *Queue) Len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.data.Len()
}

// Close leaves what is in the queue to be read.
func (q *Queue) Close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.announce()
}

// Discard closes the queue, and drops all that is or will be in it, but for the rest of a line that has been begun.
func (q *Queue) Discard() {
	q.mu.Lock()
	defer q.mu.Unlock()
	var rest []byte
	if q.midLine {
		rest = q.data.Bytes()[:bytes.IndexByte(q.data.Bytes(), '\n')+1]
	}
	q.data, q.closed, q.discarding = *bytes.NewBuffer(bytes.Clone(rest)), true, true
	q.announce()
}

// A condition is a channel to be closed when something is true, or nil if nobody waits for that.
type condition chan struct{}

func (q *Queue) await(c *condition) <-chan struct{} {
	q.mu.Lock()
	defer q.mu.Unlock()
	if *c == nil {
		*c = make(condition)
	}
	defer q.announce()
	return *c
}

func (q *Queue) announce() {
	q.ready.announceIf(q.closed || q.data.Len() > 0)
	q.roomy.announceIf(q.discarding || q.data.Len() < q.Limit)
}

func (c *condition) announceIf(holds bool) {
	if holds && *c != nil {
		close(*c)
		*c = nil
	}
}
