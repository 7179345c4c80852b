package ready

import (
	"strings"
	"unicode/utf8"
)

// maxLine is how much of a line's beginning is kept.
const maxLine = 64 << 10

// A splitter turns what is written for a terminal into lines of plain text. A line ends
// at a newline, and wherever the cursor goes back or to another row.
type splitter struct {
	emit func(line []byte) // must not keep line
	line []byte            // unfinished

	state    int
	number   int  // a control sequence's parameter
	returned bool // a CR has ended the line, so an LF is no empty one
}

// The states of a splitter.
const (
	inText     = iota
	inEscape   // after ESC
	inSequence // after ESC [
	inString   // after ESC ] and the like, as in a title or a link's target
)

func (s *splitter) write(p []byte) {
	for _, b := range p {
		switch {
		case b == '\n': // it also ends a sequence, so that a stray ESC hides little
			if len(s.line) > 0 || !s.returned {
				s.emit(s.line)
			}
			s.line, s.state, s.returned = s.line[:0], inText, false
		case b == '\r':
			s.state, s.returned = inText, s.returned || len(s.line) > 0
			s.leaveLine()
		case b == '\x1b':
			s.state, s.number = inEscape, 0
		case s.state == inText:
			s.put(b)
		case s.state == inEscape && b == '[':
			s.state = inSequence
		case s.state == inEscape && strings.IndexByte("]PX^_", b) >= 0:
			s.state = inString
		case s.state == inEscape && b >= '0', s.state == inString && b == '\a':
			s.state = inText
		case s.state == inSequence && b >= '@':
			s.state = inText
			s.act(b)
		case s.state == inSequence && '0' <= b && b <= '9':
			s.number = min(s.number*10+int(b-'0'), maxLine)
		}
	}
}

func (s *splitter) put(b byte) {
	if b == '\b' {
		_, size := utf8.DecodeLastRune(s.line)
		s.line = s.line[:len(s.line)-size]
	} else if len(s.line) < maxLine {
		s.line = append(s.line, b)
	}
}

// act follows the control sequence that ends with final.
func (s *splitter) act(final byte) {
	switch {
	case final == 'C', final == 'G' && s.number > 1: // to the right
		s.put(' ')
	case strings.IndexByte("ABDEFGHdf", final) >= 0:
		s.leaveLine()
	case final == 'K': // what the CR left is erased
		s.returned = false
	}
}

func (s *splitter) leaveLine() {
	if len(s.line) > 0 {
		s.emit(s.line)
		s.line = s.line[:0]
	}
}
