package mcpstdio

import "time"

// A busy machine can hold a goroutine up for longer than the usual limits.
func init() {
	relayPatience, flushWait, maxWriteWait = 1500*time.Millisecond, 2*time.Second, 6*time.Second
}
