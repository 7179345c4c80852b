package supervise

import (
	"io"

	"github.com/goproctree/go-proctree/proctree"
)

// A pseudo-console echoes only what a program reads as a line, and only the program can say otherwise.
type unechoed struct{ *proctree.Cmd }

// endInput types the end of input once, because a pseudo-console does not tell what has been read.
func (s *Screen) endInput() { _, _ = io.WriteString(s.inner, "\x1a\r") }
