package mcpstdio

import (
	"bytes"
	"sync/atomic"
)

// maxLabeledLine is the length at which a labeled line is broken.
const maxLabeledLine = 64 << 10

// A label tells one server's lines from those of others in a shared writer.
type label struct {
	text   string
	needed atomic.Bool // set, for good, once the writer is shared
}

// A labeler writes to a relay. While its label is needed it writes only whole
// lines, so that those of several servers do not mix.
type labeler struct {
	label *label // nil for none
	dst   *relay
	line  []byte // the label and the unfinished line, or empty
}

func (l *labeler) write(p []byte) {
	if l.label == nil || !l.label.needed.Load() {
		l.dst.write(p)
		return
	}
	for len(p) > 0 {
		if len(l.line) == 0 {
			l.line = append(l.line, l.label.text...)
		}
		text, _, ended := bytes.Cut(p[:min(len(p), maxLabeledLine)], []byte("\n"))
		l.line, p = append(l.line, text...), p[len(text):]
		if ended {
			p = p[1:]
		}
		if ended || len(l.line) >= maxLabeledLine {
			l.endLine()
		}
	}
}

// endLine passes on the unfinished line, if there is one.
func (l *labeler) endLine() {
	if len(l.line) > 0 {
		l.line = append(l.line, '\n')
		l.dst.write(l.line)
		l.line = l.line[:0]
	}
}
