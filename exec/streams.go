package exec

import (
	"errors"
	"io"
	"io/fs"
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

	input   *transfer
	outputs []*transfer
	pipes   []*stream.Reader // those that outputs read
	files   []openFile       // outputs that the tree writes to directly
}

// A transfer copies one stream on a goroutine of its own.
type transfer struct {
	copy func() error
	done <-chan struct{}
	err  error // set before done is closed
}

func (t *transfer) start()        { t.done = wait.Go(func() { t.err = t.copy() }) }
func (t *transfer) running() bool { return !wait.Closed(t.done) }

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
		return s.openNull(os.O_RDONLY)
	case *os.File:
		return src, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.own(r, w)
	s.input = &transfer{copy: func() error {
		defer w.Close()
		_, err := io.Copy(w, src)
		if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Op == "write" && failure.Path == w.Name() {
			return nil // a command is free not to read its input
		}
		return err
	}}
	return r, nil
}

func (s *streams) connectOutput(dst io.Writer) (*os.File, error) {
	switch dst := dst.(type) {
	case nil:
		return s.openNull(os.O_WRONLY)
	case *os.File:
		s.noteFiles(dst)
		return dst, nil
	}
	r, w, err := stream.Pipe()
	if err != nil {
		return nil, err
	}
	s.own(w, r)
	s.pipes = append(s.pipes, r)
	s.outputs = append(s.outputs, &transfer{copy: func() error {
		defer r.Close() // after a failure, members get a broken pipe instead of blocking
		_, err := io.Copy(dst, r)
		return err
	}})
	return w, nil
}

// noteFiles records files of the caller's that the tree may write to.
func (s *streams) noteFiles(files ...*os.File) {
	for _, f := range files {
		if f != nil && f.Name() != os.DevNull {
			s.files = append(s.files, identify(f))
		}
	}
}

func (s *streams) openNull(flag int) (*os.File, error) {
	null := new(stream.Null)
	s.childEnds = append(s.childEnds, null)
	return null.Open(flag)
}

func (s *streams) startCopying() {
	if s.input != nil {
		s.input.start()
	}
	for _, t := range s.outputs {
		t.start()
	}
}

// copying reports whether an output's pipe has yet to reach its end.
func (s *streams) copying() bool { return slices.ContainsFunc(s.outputs, (*transfer).running) }

// finish ends the outputs of a tree that is over. All that its members wrote is
// in the pipes by then.
func (s *streams) finish() {
	for _, pipe := range s.pipes {
		pipe.Finish()
	}
}

// wait waits for the copying, which it cuts short after a delay that is not zero.
func (s *streams) wait(delay time.Duration) (err error) {
	defer closeAll(s.hostEnds)
	for _, t := range s.outputs {
		if delay != 0 && !wait.AtMost(delay, t.done) {
			closeAll(s.hostEnds)
			err = ErrWaitDelay
		}
		<-t.done
		err = firstError(err, t.err)
	}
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
