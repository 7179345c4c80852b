package exec

import (
	"context"
	"io"
	"os"
	"slices"
	"time"

	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/stream"
)

// readPatience lets a Read of Stdin that is not blocked return, so that the
// caller can reuse the reader after Wait.
const readPatience = 250 * time.Millisecond

// streams connects a command to the caller's readers and writers. Unlike those of
// proctree.Cmd, its pipes stay open after a Release.
type streams struct {
	childEnds []io.Closer // closed once the root has its copies
	hostEnds  []io.Closer // closed by Wait

	null    *os.File // one of childEnds, or nil
	input   *input
	outputs []*output
}

func (s *streams) own(childEnd, hostEnd io.Closer) {
	s.childEnds, s.hostEnds = append(s.childEnds, childEnd), append(s.hostEnds, hostEnd)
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
	if !stream.SameWriter(stdout, stderr) {
		errOut, err = s.connectOutput(stderr)
	}
	return []*os.File{in, out, errOut}, err
}

func (s *streams) connectInput(src io.Reader) (*os.File, error) {
	switch src := src.(type) {
	case nil:
		return s.openNull()
	case *os.File:
		return src, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.own(r, w)
	s.input = &input{pipe: w, src: src, done: make(chan struct{})}
	return r, nil
}

func (s *streams) connectOutput(dst io.Writer) (*os.File, error) {
	switch dst := dst.(type) {
	case nil:
		return s.openNull()
	case *os.File:
		return dst, nil
	}
	r, w, err := stream.Pipe()
	if err != nil {
		return nil, err
	}
	s.own(w, r)
	s.outputs = append(s.outputs, &output{pipe: r, childEnd: w, dst: dst, done: make(chan struct{})})
	return w, nil
}

func (s *streams) openNull() (_ *os.File, err error) {
	if s.null == nil {
		if s.null, err = stream.OpenNull(); err == nil {
			s.childEnds = append(s.childEnds, s.null)
		}
	}
	return s.null, err
}

func (s *streams) startCopying() {
	if s.input != nil {
		go s.input.run()
	}
	for _, o := range s.outputs {
		go o.run()
	}
}

func (s *streams) copyNothing() bool { return s.input == nil && len(s.outputs) == 0 }

// copies reports whether f is the write end of a pipe that is being copied.
func (s *streams) copies(f *os.File) bool {
	return slices.ContainsFunc(s.outputs, func(o *output) bool { return o.childEnd == f })
}

// copyHeld reports whether some process can still write to a pipe that is being copied.
func (s *streams) copyHeld() bool {
	return slices.ContainsFunc(s.outputs, func(o *output) bool { return o.pipe.Held() })
}

// pipeHeld does the same for the pipes that the caller reads, such as StdoutPipe's.
func (s *streams) pipeHeld() bool {
	return slices.ContainsFunc(s.hostEnds, func(end io.Closer) bool {
		pipe, _ := end.(*os.File)
		return pipe != nil && stream.HasWriter(pipe)
	})
}

// beingRead reports whether the tree's output has yet to reach its end.
func (s *streams) beingRead() bool {
	return s.pipeHeld() || slices.ContainsFunc(s.outputs, func(o *output) bool { return !wait.Closed(o.done) })
}

// await waits for the copying, until ctx ends or a delay that is not zero has passed.
// It reports whether the delay cut off a process that still had one of the pipes.
func (s *streams) await(ctx context.Context, delay time.Duration) (cut bool) {
	limit := ctx
	if delay != 0 {
		var cancel context.CancelFunc
		limit, cancel = context.WithTimeout(ctx, delay)
		defer cancel()
	}
	for _, o := range s.outputs {
		_ = wait.For(limit, o.done)
	}
	for limit.Err() == nil && s.input.held() {
		look, cancel := context.WithTimeout(limit, readPatience)
		_ = wait.For(look, s.input.done)
		cancel()
	}
	return limit.Err() != nil && ctx.Err() == nil && (s.copyHeld() || s.input.held())
}

// close delivers all that is in the pipes now, however long that takes, and no more.
func (s *streams) close() (err error) {
	for _, o := range s.outputs {
		o.pipe.Finish()
	}
	for _, o := range s.outputs {
		<-o.done
		err = firstError(err, o.err)
	}
	closeAll(s.hostEnds)
	if s.input != nil && wait.AtMost(readPatience, s.input.done) {
		err = firstError(s.input.err, err)
	}
	return err
}

func closeAll(files []io.Closer) {
	for _, f := range files {
		_ = f.Close() // it may be closed already
	}
}
