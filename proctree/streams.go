package proctree

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/stream"
)

// streams holds the pipes between the host and a tree.
type streams struct {
	watched bool // all output must pass through a pipe

	childEnds []*os.File       // closed once the root has its copies
	null      *os.File         // one of childEnds, or nil
	input     *inputPipe       // closed when the tree is over
	outputs   []*stream.Reader // finished when the tree is over
	takeBack  func()           // returns unread input to the pipe of another Cmd
	feeder    *feeder
	copiers   []*copier
	terminal  *stream.Terminal // from package pty, in place of all the above
	stderr    *stream.Excerpt  // collected for Output's error
}

// connect returns the root's first three files.
func (s *streams) connect(stdin io.Reader, stdout, stderr io.Writer) ([]*os.File, error) {
	if s.terminal, _ = stdin.(*stream.Terminal); s.terminal != nil {
		return slices.Repeat([]*os.File{s.terminal.File}, 3), nil
	}
	in, err := s.connectInput(stdin)
	if err != nil {
		return nil, err
	}
	out, err := s.connectOutput(stdout)
	if err != nil {
		return nil, err
	}
	errOut := out
	if !stream.SameWriter(stdout, stderr) && (!s.watched || !sameFile(stdout, stderr)) {
		errOut, err = s.connectOutput(stderr)
	}
	return []*os.File{in, out, errOut}, err
}

func (s *streams) connectInput(r io.Reader) (*os.File, error) {
	switch r := r.(type) {
	case nil:
		return s.openNull()
	case *os.File:
		if r == nil {
			return s.openNull()
		}
		return r, nil
	case *stream.Reader:
		input, takeBack, err := r.Forward()
		s.takeBack = takeBack
		return input, err
	}
	childEnd, err := s.newInputPipe()
	if err == nil {
		s.feeder = newFeeder(s.input, r)
	}
	return childEnd, err
}

func (s *streams) connectOutput(w io.Writer) (*os.File, error) {
	if tap, ok := w.(*stream.Tap); ok {
		if own, _ := tap.Next.(*os.File); slices.Contains(s.childEnds, own) {
			return own, tap.Refusal
		}
	}
	file, isFile := w.(*os.File)
	discard := w == nil || isFile && file == nil
	switch {
	case discard && !s.watched:
		return s.openNull()
	case discard:
		w = io.Discard
	case isFile && (!s.watched || slices.Contains(s.childEnds, file)):
		return file, nil
	}
	r, childEnd, err := s.newOutputPipe()
	if err == nil {
		s.copiers = append(s.copiers, newCopier(w, r))
	}
	return childEnd, err
}

func (s *streams) openNull() (_ *os.File, err error) {
	if s.null == nil {
		if s.null, err = stream.OpenNull(); err == nil {
			s.childEnds = append(s.childEnds, s.null)
		}
	}
	return s.null, err
}

func (s *streams) newInputPipe() (childEnd *os.File, err error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.childEnds = append(s.childEnds, r)
	s.input = &inputPipe{File: w}
	return r, nil
}

func (s *streams) newOutputPipe() (r *stream.Reader, childEnd *os.File, err error) {
	r, w, err := stream.Pipe()
	if err != nil {
		return nil, nil, err
	}
	s.childEnds = append(s.childEnds, w)
	s.outputs = append(s.outputs, r)
	return r, w, nil
}

func (s *streams) closeChildEnds() {
	for _, f := range s.childEnds {
		_ = f.Close()
	}
	s.childEnds = nil
}

func (s *streams) closeHostEnds() {
	if s.input != nil {
		// On Windows, Close can wait behind a write that an escapee never reads.
		wait.Run(time.Second, func() { _ = s.input.Close() })
	}
	if s.takeBack != nil {
		s.takeBack()
	}
	for _, r := range s.outputs {
		r.Finish()
	}
}

func (s *streams) startCopying() {
	if s.feeder != nil {
		go s.feeder.run()
	}
	for _, c := range s.copiers {
		go c.run()
	}
}

// drain ends the streams of a tree that is over. All that its members wrote is
// in the pipes by then, so it need not wait for an escapee to close them.
func (s *streams) drain(stopping context.Context) error {
	s.closeHostEnds()
	var err error
	if s.feeder != nil {
		err = s.feeder.wait()
	}
	for _, c := range s.copiers {
		err = join(err, c.wait(stopping))
	}
	return err
}

// catchUp waits until all that has been written so far is delivered, and reports
// whether it was before ctx ended.
func (s *streams) catchUp(ctx context.Context) bool {
	for _, c := range s.copiers {
		select {
		case <-c.pipe.CatchUp():
		case <-c.done:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// copyError returns the failures of the copiers that have ended.
func (s *streams) copyError() (err error) {
	for _, c := range s.copiers {
		if wait.Closed(c.done) {
			err = join(err, c.err)
		}
	}
	return err
}

// activity returns how many bytes the tree has written, and whether some of them
// are being delivered at this moment.
func (s *streams) activity() (written int64, delivering bool) {
	if s.terminal != nil {
		return s.terminal.Output.Arrived(), false
	}
	for _, r := range s.outputs {
		written += r.Arrived()
	}
	return written, slices.ContainsFunc(s.copiers, (*copier).writing)
}

func (s *streams) savedStderr() []byte {
	if s.stderr == nil {
		return nil
	}
	text, omitted, tail := s.stderr.Parts()
	if omitted > 0 {
		text = fmt.Appendf(text, "\n... %d bytes omitted ...\n", omitted)
	}
	return append(text, tail...)
}

// sameFile reports whether a and b lead to one file, as after 2>&1. One pipe then
// keeps the order of the writes.
func sameFile(a, b io.Writer) bool {
	stat := func(w io.Writer) fs.FileInfo {
		file, _ := w.(*os.File)
		info, _ := file.Stat() // nil for what is no file
		return info
	}
	return os.SameFile(stat(a), stat(b))
}

// inputPipe is a write end that both the caller and the tree's end may close.
type inputPipe struct {
	*os.File
	once sync.Once
	err  error
}

func (p *inputPipe) Close() error {
	p.once.Do(func() { p.err = p.File.Close() })
	return p.err
}
