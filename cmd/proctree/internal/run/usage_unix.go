//go:build unix

package run

import (
	"os"
	"runtime"
	"syscall"
)

// memoryCeiling returns the figure that time(1) would, or 0. A child is charged for
// its parent's memory until it has become the new program, so this is never below
// our own few megabytes, and the library leaves it out.
func memoryCeiling(root *os.ProcessState) int64 {
	if root == nil {
		return 0
	}
	peak := int64(root.SysUsage().(*syscall.Rusage).Maxrss) //nolint:unconvert // 32 bits on some architectures
	if runtime.GOOS == "darwin" {
		return peak
	}
	return peak << 10
}
