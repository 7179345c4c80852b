package ondemand

import (
	"os"
	"sync"
	"time"

	"github.com/goproctree/go-proctree/internal/early/wait"
)

// A deadline bounds the waits of one goroutine, and may be moved during one.
type deadline struct {
	mu    sync.Mutex
	at    time.Time
	moved chan struct{} // if not nil, closed by the next set
}

func (d *deadline) set(t time.Time) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.moved != nil {
		close(d.moved)
	}
	d.at, d.moved = t, nil
	return nil
}

func (d *deadline) get() (at time.Time, moved <-chan struct{}) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.moved == nil {
		d.moved = make(chan struct{})
	}
	return d.at, d.moved
}

// await waits until either channel is closed, or fails at the deadline. over comes before that.
func (d *deadline) await(ready, over <-chan struct{}) error {
	for !wait.Closed(over) {
		var passed <-chan time.Time
		at, moved := d.get()
		if !at.IsZero() {
			if time.Until(at) <= 0 {
				return os.ErrDeadlineExceeded
			}
			passed = time.After(time.Until(at))
		}
		select {
		case <-ready:
			return nil
		case <-over:
		case <-moved:
		case <-passed:
		}
	}
	return nil
}
