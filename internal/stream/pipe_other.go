//go:build !(darwin || freebsd || linux || netbsd || openbsd || windows)

package stream

import (
	"os"
)

// Here a pipe is only read and closed, by package exec.

func interrupt(f *os.File)         { _ = f.Close() }
func interrupted(error) bool       { return false }
func allowReads(*os.File)          {}
func queued(*os.File) (int, error) { return 0, nil }
func readQueued(*os.File) []byte   { return nil }
func heldWhenEmpty(*os.File) bool  { return true }

// hasWriter says yes, for want of knowing.
func hasWriter(*os.File) bool { return true }

// hasReader says no, for want of knowing.
func hasReader(*os.File) bool { return false }

// openNull opens the null device for a child.
func openNull() (*os.File, error) { return os.OpenFile(os.DevNull, os.O_RDWR, 0) }
