package stream

import "os"

// A Terminal is how package pty stands in for a Cmd's three streams.
type Terminal struct {
	*os.File // the root's end

	Output   *Reader // what the tree has written, for the idle timeout
	Stopping func()  // called as a grace begins
}
