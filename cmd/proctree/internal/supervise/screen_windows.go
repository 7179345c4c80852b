package supervise

import "io"

// typeAll types input, and then the key that ends it, which must begin a line. It
// does so once, because a pseudo-console does not tell what has been read.
func (s *Screen) typeAll(input io.Reader) {
	keyboard := &lineWatcher{out: s.inner}
	_, _ = io.Copy(keyboard, input) // an error is an end too
	end := "\x1a\r"
	if keyboard.unfinished {
		end = "\r" + end
	}
	_, _ = io.WriteString(s.inner, end)
}

// A lineWatcher notes whether what passes through it ends within a line.
type lineWatcher struct {
	out        io.Writer
	unfinished bool
}

func (w *lineWatcher) Write(p []byte) (int, error) {
	if len(p) > 0 {
		w.unfinished = p[len(p)-1] != '\n'
	}
	return w.out.Write(p)
}
