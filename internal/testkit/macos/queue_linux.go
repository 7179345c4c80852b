package macos

import "slices"

// A Queue is a kqueue that watches for NOTE_FORK and NOTE_EXEC.
type Queue struct {
	wake chan struct{}

	// These are under the recorder's lock.
	watched     map[int]bool
	pending     []int
	interrupted bool
}

// OpenQueue may be called only where ProcInfo gives lineages.
func OpenQueue() *Queue {
	q := &Queue{wake: make(chan struct{}, 1), watched: map[int]bool{}}
	locked(func() { history().queues[q] = true })
	return q
}

// Watch asks for notices of what pid does from now on.
func (q *Queue) Watch(pid int) {
	locked(func() {
		history().catchUp()
		q.watched[pid] = true
	})
}

// Next waits for notices. It returns none once Interrupt has been called.
func (q *Queue) Next() (pids []int) {
	for interrupted := false; ; <-q.wake {
		locked(func() { pids, q.pending, interrupted = q.pending, nil, q.interrupted })
		if interrupted {
			return nil
		}
		if len(pids) > 0 {
			return pids
		}
	}
}

// Interrupt ends Next.
func (q *Queue) Interrupt() {
	locked(func() { q.interrupted = true })
	q.stir()
}

// Close ends the notices.
func (q *Queue) Close() { locked(func() { delete(history().queues, q) }) }

func (q *Queue) stir() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// notify merges a notice with any that is pending for the process, as kqueue does.
func (r *recorder) notify(pid int) {
	for q := range r.queues {
		if q.watched[pid] && !slices.Contains(q.pending, pid) {
			q.pending = append(q.pending, pid)
			q.stir()
		}
	}
}

func locked(f func()) {
	history().mu.Lock()
	defer history().mu.Unlock()
	f()
}
