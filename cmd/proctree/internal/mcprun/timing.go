package mcprun

import "time"

const (
	// defaultExitWait is the library's, which the relay needs as a number.
	defaultExitWait = 10 * time.Second
	// minDeliveryTime is the least time that the host gets to take the last messages.
	minDeliveryTime = 250 * time.Millisecond
	// tidyDelay is the pause in large messages after which their memory is given back.
	tidyDelay = 5 * time.Second
	// printTimeout bounds the wait for a stderr that nobody reads.
	printTimeout = time.Second
)
