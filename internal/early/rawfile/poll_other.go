//go:build unix && !linux

package rawfile

import "time"

// SleepUntilHangUp is only Sleep here.
func (FD) SleepUntilHangUp(d time.Duration) { Sleep(d) }
