package engine

import "time"

// These bound what could otherwise hang. The times that decide a stop are in package stop.
const (
	// busyLimit ends the doubling pauses for a program file that is still open for writing,
	// after about a second in all.
	busyLimit = 512 * time.Millisecond

	// lookLimit bounds one look at the leftovers, which can hang on a dead mount.
	lookLimit = 5 * time.Second

	// survivorLimit is how long the root's exit is awaited after a kill that failed.
	survivorLimit = 100 * time.Millisecond

	// callerLimit is how long a tree that is over waits for the caller's logger, and Stop for the
	// caller's writer. Either may be slow, or may be the very one that called.
	callerLimit = time.Second

	// cleanupLimit is a clean-up command's, unless it has its own.
	cleanupLimit = 30 * time.Second
)
