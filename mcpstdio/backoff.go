package mcpstdio

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"time"
)

// Restart says how often and how soon [Group.Supervise] restarts a server. The
// zero value is a good default.
type Restart struct {
	// Limit is the number of restarts in a row. Zero is 5, and negative is none.
	Limit int

	// Delay comes before the first restart, and doubles for each further one up
	// to MaxDelay. Each is cut by a random part of up to half, so that servers
	// that failed together do not return together. Zero is 500 ms and 30 s.
	Delay, MaxDelay time.Duration

	// ResetAfter is how long a server must run for its earlier restarts to be
	// forgotten. Zero is a minute.
	ResetAfter time.Duration
}

func (r Restart) withDefaults() (Restart, error) {
	if min(r.Delay, r.MaxDelay, r.ResetAfter) < 0 {
		return r, fmt.Errorf("mcpstdio: a duration in Restart is negative: %+v", r)
	}
	return Restart{
		Limit:      cmp.Or(r.Limit, 5),
		Delay:      cmp.Or(r.Delay, defaultDelay),
		MaxDelay:   cmp.Or(r.MaxDelay, max(r.Delay, defaultMaxDelay)),
		ResetAfter: cmp.Or(r.ResetAfter, defaultResetAfter),
	}, nil
}

// delay returns the wait before the restart that follows so many others.
func (r Restart) delay(restarts int) time.Duration {
	d := r.MaxDelay
	if r.Delay <= r.MaxDelay>>restarts {
		d = r.Delay << restarts
	}
	return d - rand.N(d/2+1)
}

// Retry returns an error with which the function given to [Group.Supervise] asks
// for a restart, as after a failed handshake or ping. It counts as a failure of
// the server, and wraps reason.
func Retry(reason error) error { return &retryError{cmp.Or(reason, errUnused)} }

type retryError struct{ reason error }

func (e *retryError) Error() string { return e.reason.Error() }
func (e *retryError) Unwrap() error { return e.reason }
