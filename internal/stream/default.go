package stream

import "io"

// A Default is a Stdout or Stderr that gives way to Output, StdoutPipe and the
// like, as nil does.
type Default struct{ io.Writer }

// Taken reports whether w is neither nil nor a Default.
func Taken(w io.Writer) bool {
	_, givesWay := w.(*Default)
	return w != nil && !givesWay
}
