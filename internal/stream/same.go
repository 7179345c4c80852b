package stream

import "io"

// SameWriter is a == b, but false where that would panic.
func SameWriter(a, b io.Writer) (same bool) {
	defer func() { _ = recover() }()
	return a == b
}
