package run

import "time"

const (
	// defaultReadyTimeout is how long a service has to get ready, if there is no --timeout.
	defaultReadyTimeout = time.Minute
	// leastAfterTimeout is what an --after gets, however short the command's --timeout is.
	leastAfterTimeout = 30 * time.Second
	// helperTimeout is how long past the grace a dead proctree's helpers may hold up an --after.
	helperTimeout = time.Minute
	// shellStartup is the least time before a service is asked to exit. A server that
	// its shell is just forking would miss the request, and cost the whole grace.
	shellStartup = 100 * time.Millisecond
	// lastOutputTimeout is how long a dead service's last output may take to arrive.
	lastOutputTimeout = 200 * time.Millisecond
)
