//go:build unix

package rawfile

import (
	"syscall"
	"time"
)

// Sleep blocks the thread for up to d. Unlike time.Sleep in an idle process, it
// does not round d up to a millisecond.
func Sleep(d time.Duration) {
	timeout := syscall.NsecToTimeval(int64(d))
	syscall.Select(0, nil, nil, nil, &timeout) //nolint:errcheck // its results differ by system, and waking early is harmless
}
