package mcpstdio

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/goproctree/go-proctree/internal/early/wait"
)

const relayBacklog = 1 << 20

// A relay copies to a writer that may be slow, or blocked for ever. One that
// leaves the backlog full for roomWait loses what comes until its Write
// returns: waiting for a slow writer would stall the server too.
//
// It has a goroutine only while there is something to write.
type relay struct {
	dst io.Writer

	mu      sync.Mutex
	backlog []byte
	dropped int64         // bytes lost after those in backlog
	taken   chan struct{} // if not nil, closed when backlog is next emptied
	idle    chan struct{} // closed when the goroutine ends; nil without one
}

func newRelay(dst io.Writer) *relay { return &relay{dst: dst} }

// write queues a copy of p. What fits in an empty backlog is never split, so
// lines from two sources do not mix.
func (r *relay) write(p []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(p) > 0 {
		n := min(len(p), relayBacklog)
		if !r.awaitRoom(n) {
			r.dropped += int64(len(p))
			return
		}
		r.backlog, p = append(r.backlog, p[:n]...), p[n:]
		if r.idle == nil {
			r.idle = make(chan struct{})
			go r.deliver()
		}
	}
}

// awaitRoom reports whether n more bytes may be queued. It lets go of the lock
// while it waits.
func (r *relay) awaitRoom(n int) bool {
	for r.dropped == 0 && len(r.backlog)+n > relayBacklog {
		if r.taken == nil {
			r.taken = make(chan struct{})
		}
		taken := r.taken
		r.mu.Unlock()
		wait.AtMost(roomWait, taken)
		r.mu.Lock()
		if !wait.Closed(taken) {
			return false
		}
	}
	return r.dropped == 0
}

func (r *relay) deliver() {
	for batch := r.take(nil); batch != nil; batch = r.take(batch) {
		_, _ = r.dst.Write(batch) // there is nowhere to report that logging failed
	}
}

// take swaps the backlog for spare, or returns nil if the goroutine should end.
func (r *relay) take(spare []byte) []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	batch := r.backlog
	if r.dropped > 0 {
		batch = fmt.Appendf(batch, "\n[mcpstdio: dropped %d bytes of the server's output: this writer was blocked]\n", r.dropped)
	}
	r.backlog, r.dropped = spare[:0], 0
	if r.taken != nil {
		close(r.taken)
		r.taken = nil
	}
	if len(batch) == 0 {
		close(r.idle)
		r.backlog, r.idle = nil, nil
		return nil
	}
	return batch
}

// flush waits until all that was queued is written, or for flushWait. Then the
// rest is still written if the writer ever moves again.
func flush(relays ...*relay) {
	deadline := time.Now().Add(flushWait)
	for _, r := range relays {
		r.mu.Lock()
		idle := r.idle
		r.mu.Unlock()
		if idle != nil {
			wait.AtMost(time.Until(deadline), idle)
		}
	}
}
