//go:build !(darwin || freebsd || linux || netbsd || openbsd || windows)

package footprint

import "errors"

// Exceeds cannot tell here.
func Exceeds([]int, int64) (bool, error) { return false, errors.ErrUnsupported }
