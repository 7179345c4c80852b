//go:build !(darwin || freebsd || linux || netbsd || openbsd || windows)

package stream

import (
	"errors"
	"os"
)

// Here a pipe is only read and closed, by package exec.

func interrupt(f *os.File)         { _ = f.Close() }
func interrupted(error) bool       { return false }
func allowReads(*os.File)          {}
func queued(*os.File) (int, error) { return 0, errors.ErrUnsupported }
