package stop

import "time"

// A Rung is how far a stop has come.
type Rung int

// The rungs, in order.
const (
	Running Rung = iota // the stop has not begun
	Wait
	Ask
	Kill
)

// Forever is a time that does not run out.
const Forever = time.Duration(1<<63 - 1)

// A Ladder gives the rungs their times. The zero value kills at once.
type Ladder struct {
	Wait, Grace time.Duration
}

// Next returns the rung that follows r, and how long it lasts. It passes over one that has no
// time. That time runs from the rung's first act, so a caller that was held up skips nothing.
func (l Ladder) Next(r Rung) (Rung, time.Duration) {
	switch {
	case r < Wait && l.Wait > 0:
		return Wait, l.Wait
	case r < Ask && l.Grace > 0:
		return Ask, l.Grace
	}
	return Kill, KillTime
}
