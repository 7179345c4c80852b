package stream

import "io"

// A Tap is how package ready stands in front of a Stdout or Stderr. It cannot in
// front of a pipe of the Cmd's own, which only the caller reads, and is passed over.
type Tap struct {
	io.Writer

	Next    io.Writer // what it stands in front of
	Refusal error     // fails Start if the Tap is passed over; may be nil
}
