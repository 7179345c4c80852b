package stream

import (
	"bytes"
	"sync"
)

// An Excerpt is a writer that keeps the first Head and the last Tail bytes of
// its input. Its methods may be called concurrently.
type Excerpt struct {
	Head, Tail int

	mu      sync.Mutex
	head    []byte
	tail    []byte // up to twice Tail, so that it is seldom moved
	written int64
}

// Write never fails.
func (e *Excerpt) Write(p []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.written += int64(len(p))
	room := min(len(p), e.Head-len(e.head))
	e.head = append(e.head, p[:room]...)
	e.tail = append(e.tail, last(p[room:], e.Tail)...)
	if len(e.tail)/2 > e.Tail {
		e.tail = append(e.tail[:0], last(e.tail, e.Tail)...)
	}
	return len(p), nil
}

// Parts returns copies of what is kept, and the count of the bytes in between.
func (e *Excerpt) Parts() (head []byte, omitted int64, tail []byte) {
	e.mu.Lock()
	defer e.mu.Unlock()
	head, tail = bytes.Clone(e.head), bytes.Clone(last(e.tail, e.Tail))
	return head, e.written - int64(len(head)+len(tail)), tail
}

func last(p []byte, n int) []byte { return p[max(0, len(p)-n):] }
