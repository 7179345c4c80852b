//go:build unix

package helperctl

import "time"

const (
	// Timeout bounds each exchange with a helper.
	Timeout = 10 * time.Second

	// wakeInterval is how often a helper that keeps us waiting is woken, in case it was stopped.
	wakeInterval = 100 * time.Millisecond

	// tellLimit bounds a message that needs no answer, to a helper that has stopped reading.
	tellLimit = time.Second

	// refusedLimit is how long a helper of the host's own user gets to kill a member that the
	// host may not signal. It seldom can.
	refusedLimit = time.Second

	// monitorStay is how long the guard is still watched after the last tree, for the next.
	monitorStay = 20 * time.Millisecond

	// maxRestartPause is between the starts of guards that die at once.
	maxRestartPause = time.Second

	// A request that has members waiting looks at the tree at growing intervals.
	minRequestPause = time.Millisecond
	maxRequestPause = 25 * time.Millisecond
)
