package ready

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/goproctree/go-proctree/internal/terminal"
)

// maxLine is how much of a line's beginning is kept.
const maxLine = 64 << 10

// A splitter turns what is written for a terminal into lines of plain text. A line ends
// at a newline, and wherever the cursor goes back or to another row.
type splitter struct {
	emit func(line []byte) // must not keep line
	line []byte            // unfinished

	escapes  terminal.Escapes
	returned bool // a CR has ended the line, so an LF is no empty one
}

func (s *splitter) write(p []byte) {
	for part, isSequence := range s.escapes.Split(p) {
		if isSequence {
			s.act(part)
			continue
		}
		for _, b := range part {
			s.put(b)
		}
	}
}

func (s *splitter) put(b byte) {
	switch {
	case b == '\n':
		if len(s.line) > 0 || !s.returned {
			s.emit(s.line)
		}
		s.line, s.returned = s.line[:0], false
	case b == '\r':
		s.returned = s.returned || len(s.line) > 0
		s.leaveLine()
	case b == '\b':
		_, size := utf8.DecodeLastRune(s.line)
		s.line = s.line[:len(s.line)-size]
	case b != '\x1b' && len(s.line) < maxLine:
		s.line = append(s.line, b)
	}
}

// act follows a control sequence.
func (s *splitter) act(sequence []byte) {
	final := sequence[len(sequence)-1]
	if sequence[1] != '[' {
		return
	}
	switch column, _ := strconv.Atoi(string(sequence[2 : len(sequence)-1])); {
	case final == 'C', final == 'G' && column > 1: // to the right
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
