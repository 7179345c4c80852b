package proctree

import (
	"context"
	"io"
	"os"
	"sync"
	"time"

	"github.com/goproctree/go-proctree/internal/stream"
)

// streams holds the pipes between the host and a tree.
type streams struct {
	childEnds []*os.File        // closed once the root has its copies
	input     *inputPipe        // closed when the tree is over
	outputs   []*outpipe.Reader // finished when the tree is over
	feeder    *feeder
	copiers   []*copier
	stderr    *excerpt // collected for Output's error
}

// connect returns the root's first three files.
func (s *streams) connect(stdin io.Reader, stdout, stderr io.Writer) ([]*os.File, error) {
	in, err := s.connectInput(stdin)
	if err != nil {
		return nil, err
	}
	out, err := s.connectOutput(stdout)
	if err != nil {
		return nil, err
	}
	errOut := out
	if !sameWriter(stdout, stderr) {
		errOut, err = s.connectOutput(stderr)
	}
	return []*os.File{in, out, errOut}, err
}

func (s *streams) connectInput(r io.Reader) (*os.File, error) {
	switch r := r.(type) {
	case nil:
		return s.openNull(os.O_RDONLY)
	case *os.File:
		if r == nil {
			return s.openNull(os.O_RDONLY)
		}
		return r, nil
	}
	childEnd, err := s.newInputPipe()
	if err == nil {
		s.feeder = newFeeder(s.input, r)
	}
	return childEnd, err
}

func (s *streams) connectOutput(w io.Writer) (*os.File, error) {
	switch w := w.(type) {
	case nil:
		return s.openNull(os.O_WRONLY)
	case *os.File:
		if w == nil {
			return s.openNull(os.O_WRONLY)
		}
		return w, nil
	}
	r, childEnd, err := s.newOutputPipe()
	if err == nil {
		s.copiers = append(s.copiers, newCopier(w, r))
	}
	return childEnd, err
}

func (s *streams) openNull(flag int) (*os.File, error) {
	f, err := os.OpenFile(os.DevNull, flag, 0)
	if err == nil {
		s.childEnds = append(s.childEnds, f)
	}
	return f, err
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

func (s *streams) newOutputPipe() (r *outpipe.Reader, childEnd *os.File, err error) {
	r, w, err := outpipe.New()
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
		closed := make(chan struct{})
		go func() {
			defer close(closed)
			_ = s.input.Close()
		}()
		select {
		case <-closed:
		case <-time.After(time.Second):
		}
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

func (s *streams) savedStderr() []byte {
	if s.stderr == nil {
		return nil
	}
	return s.stderr.bytes()
}

// sameWriter is a == b, but false where that would panic.
func sameWriter(a, b io.Writer) (same bool) {
	defer func() { _ = recover() }()
	return a == b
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
