//go:build unix

package members

import "time"

// How often the table is looked at. The times that decide a stop are in package stop.
const (
	// The pauses between looks at one member grow from one to the other.
	minPause = 100 * time.Microsecond
	maxPause = 10 * time.Millisecond

	// rescanAfter bounds a wait for known members, so that newcomers are noticed.
	rescanAfter = 100 * time.Millisecond

	// suspendLimit is how long members get to stop. On a busy machine they must first be scheduled.
	suspendLimit = time.Second

	// claimLife is how long an attached tree's group or session with no known member in it is taken
	// to have kept its number. To lose it unseen, the pids would have to come round, and the number's
	// new owner found a group and exit, all between two scans.
	claimLife = 10 * time.Second
)
