package supervise

import "time"

// A countdown is a timer that knows the time it has left. The zero value is not running.
type countdown struct {
	timer *time.Timer
	end   time.Time
}

func (c *countdown) start(d time.Duration) { *c = countdown{time.NewTimer(d), time.Now().Add(d)} }
func (c *countdown) cancel()               { c.timer = nil }

func (c *countdown) expired() <-chan time.Time {
	if c.timer == nil {
		return nil
	}
	return c.timer.C
}
