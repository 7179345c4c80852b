package run

import (
	"bytes"
	"io"
	"regexp"
	"sync"

	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/terminal"
)

// A serviceLog is where all services write. It hides a failure of out, which is no fault of theirs.
type serviceLog struct {
	out io.Writer

	mu     sync.Mutex
	open   *serviceOutput // the one whose line is unfinished, or nil
	rewind bool           // that line has had a CR, and so begins again
}

// A serviceOutput puts a service's name in front of each of its lines. It passes text on at once,
// with its colours, and drops whatever else would steer a terminal.
type serviceOutput struct {
	log     *serviceLog
	name    string
	inGrace func() bool
	escapes terminal.Escapes
}

// shellNotice is what a shell says when the request has ended its child.
var shellNotice = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^(/bin/sh: line \d+: +\d+ )?Terminated(: 15)?(  .*)?\n`)
})

func (o *serviceOutput) Write(p []byte) (int, error) {
	written := p
	if o.inGrace() {
		written = shellNotice().ReplaceAll(p, nil)
	}
	o.log.mu.Lock()
	defer o.log.mu.Unlock()
	var text []byte
	for part, isSequence := range o.escapes.Split(written) {
		switch {
		case !isSequence:
			text = o.appendText(text, part)
		case bytes.HasPrefix(part, []byte("\x1b[")) && bytes.HasSuffix(part, []byte("m")):
			if o.log.open == o || string(part) != "\x1b[0m" && string(part) != "\x1b[m" { // a lone reset begins no line
				text = o.appendName(text)
			}
			text = append(text, part...)
		}
	}
	_, _ = o.log.out.Write(text)
	return len(p), nil
}

func (o *serviceOutput) appendText(text, part []byte) []byte {
	l := o.log
	for _, c := range part {
		switch c {
		case '\x1b':
		case '\r':
			l.rewind = l.rewind || l.open == o
		case '\n':
			l.rewind = false
			text, l.open = append(o.appendName(text), c), nil
		default:
			text = append(o.appendName(text), c)
		}
	}
	return text
}

// appendName begins a line, unless o's is under way.
func (o *serviceOutput) appendName(text []byte) []byte {
	l := o.log
	switch {
	case l.open == o && !l.rewind:
		return text
	case l.open == o:
		text = append(text, '\r')
	case l.open != nil:
		text = append(text, '\n')
	}
	l.open, l.rewind = o, false
	return append(text, "["+o.name+"] "...)
}

// endLine finishes a service's last line, so that what follows has one of its own.
func (l *serviceLog) endLine() {
	wait.Run(lastOutputTimeout, func() { // stderr may be stuck
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.open != nil {
			l.open = nil
			_, _ = l.out.Write([]byte("\n"))
		}
	})
}
