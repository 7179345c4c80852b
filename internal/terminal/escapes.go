package terminal

import (
	"bytes"
	"iter"
)

const (
	escape = '\x1b'

	// longestSequence bounds what is held back. A longer one is taken for text.
	longestSequence = 4 << 10
)

// Escapes finds the control sequences in a terminal's output, however that is cut into writes. The
// zero value is ready.
type Escapes struct{ unfinished []byte }

// Split yields the next output as runs of text, and as whole sequences, for which it yields true.
func (e *Escapes) Split(p []byte) iter.Seq2[[]byte, bool] {
	return func(yield func([]byte, bool) bool) {
		if len(e.unfinished) > 0 {
			p, e.unfinished = append(e.unfinished, p...), nil
		}
		for len(p) > 0 {
			n, sequence := bytes.IndexByte(p, escape), false
			switch {
			case n < 0:
				n = len(p)
			case n == 0:
				n, sequence = sequenceLength(p[:min(len(p), longestSequence)])
			}
			if n == 0 && len(p) < longestSequence {
				e.unfinished = bytes.Clone(p)
				return
			}
			if n = max(n, 1); !yield(p[:n], sequence) {
				return
			}
			p = p[n:]
		}
	}
}

// Rest returns the sequence that the output has ended in the middle of.
func (e *Escapes) Rest() []byte { return e.unfinished }

// sequenceLength measures what p's first byte, an ESC, begins. It returns 0 if that needs more
// bytes, and 1 and false if it is no sequence.
func sequenceLength(p []byte) (n int, sequence bool) {
	if len(p) == 1 {
		return 0, false
	}
	isString, lowestFinal, from := bytes.IndexByte([]byte("]PX^_"), p[1]) >= 0, byte('0'), 1
	if p[1] == '[' {
		lowestFinal, from = '@', 2
	}
	for i := from; i < len(p); i++ {
		switch c := p[i]; {
		case isString && (c == '\a' || c == '\\' && p[i-1] == escape), !isString && c >= lowestFinal && c <= '~':
			return i + 1, true
		case isString && c == escape && (i+1 == len(p) || p[i+1] == '\\'):
		case c < ' ', !isString && c > '~':
			return 1, false
		}
	}
	return 0, false
}
