//go:build unix

package rawfile

import "syscall"

// Units of time, for code that cannot import package time.
const (
	Microsecond int64 = 1000
	Millisecond       = 1000 * Microsecond
	Second            = 1000 * Millisecond
)

// Sleep blocks the thread for up to the given nanoseconds.
func Sleep(nanos int64) {
	timeout := syscall.NsecToTimeval(nanos)
	syscall.Select(0, nil, nil, nil, &timeout) //nolint:errcheck // its results differ by system, and waking early is harmless
}
