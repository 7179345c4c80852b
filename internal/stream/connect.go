package stream

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"sync"
	"syscall"

	"github.com/goproctree/go-proctree/proctree/driver"
)

// A Set is the pipes between the host and one command. The zero value has none.
type Set struct {
	// These are set before Connect.
	Watched  bool      // all output passes through a pipe, so that Activity sees it
	Direct   bool      // a file or nil gets no pipe for a Tap that can do without
	Taps     []Tap     // see the output on its way
	Terminal *Terminal // if not nil, it is both outputs, and the input unless there is another

	// Line, if not nil, may open a pseudo-terminal to carry the output that is copied to dst, so
	// that programs write it line by line. If it gives nils, a pipe does.
	Line func(dst io.Writer) (hostEnd, childEnd *os.File)

	childEnds []io.Closer // closed by Start
	hostEnds  []io.Closer // of the adopted pipes
	null      *os.File    // one of childEnds, or nil
	input     *inputPipe
	outputs   []*Reader
	takeBack  func() // returns unread input to the pipe of another command
	feeder    *feeder
	copiers   []*copier
}

// A Tap stands in front of Stdout and Stderr. It cannot see a pipe that only the caller
// reads, or a Terminal.
type Tap struct {
	InFront func(next io.Writer) io.Writer // next may be nil
	Refusal error                          // fails Connect if the Tap cannot see; may be nil
}

// A Terminal is a pseudo-terminal of the command's own.
type Terminal struct {
	File     *os.File           // the command's end
	Output   *Reader            // what has been written to it
	Stopping func(killing bool) // called as a grace begins, and before a kill
	End      func()             // closes it before the tree is over

	// Attr returns the attributes that put a root on it, given the root's own and its drivers.
	Attr func(*syscall.SysProcAttr, []driver.Driver) (*syscall.SysProcAttr, error)
}

// Adopt takes over the ends of pipes that the caller has made.
func (s *Set) Adopt(childEnds, hostEnds []io.Closer) {
	s.childEnds, s.hostEnds = append(s.childEnds, childEnds...), append(s.hostEnds, hostEnds...)
}

// InputPipe returns a pipe to be the command's stdin. Both Drain and the caller may close w.
func (s *Set) InputPipe() (childEnd *os.File, w io.WriteCloser, err error) {
	r, file, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	s.childEnds, s.input = append(s.childEnds, r), &inputPipe{File: file}
	return r, s.input, nil
}

// OutputPipe returns a pipe to be one of the command's outputs. It can be read after Drain.
func (s *Set) OutputPipe() (r *Reader, childEnd *os.File, err error) {
	if r, childEnd, err = Pipe(); err == nil {
		s.childEnds, s.outputs = append(s.childEnds, childEnd), append(s.outputs, r)
	}
	return r, childEnd, err
}

// Connect returns the command's first three files.
func (s *Set) Connect(stdin io.Reader, stdout, stderr io.Writer) ([]*os.File, error) {
	in, err := s.connectInput(stdin)
	if err != nil {
		return nil, err
	}
	if s.Terminal != nil {
		if Taken(stdout) || Taken(stderr) {
			return nil, errors.New("a command on a terminal must not have Stdout or Stderr already set")
		}
		return []*os.File{in, s.Terminal.File, s.Terminal.File}, s.refusal()
	}
	out, err := s.connectOutput(stdout)
	if err != nil {
		return nil, err
	}
	errOut := out
	if !SameWriter(stdout, stderr) && (!s.Watched || !sameOutput(stdout, stderr)) {
		errOut, err = s.connectOutput(stderr)
	}
	return []*os.File{in, out, errOut}, err
}

func (s *Set) connectInput(r io.Reader) (_ *os.File, err error) {
	switch r := r.(type) {
	case nil:
		if s.Terminal != nil {
			return s.Terminal.File, nil
		}
		return s.openNull()
	case *os.File:
		if r == nil {
			return s.openNull()
		}
		return r, nil
	case *Reader:
		var input *os.File
		input, s.takeBack, err = r.Forward()
		return input, err
	}
	childEnd, _, err := s.InputPipe()
	if err == nil {
		s.feeder = &feeder{pipe: s.input, src: r, done: make(chan struct{})}
	}
	return childEnd, err
}

func (s *Set) connectOutput(w io.Writer) (*os.File, error) {
	file, isFile := w.(*os.File)
	if isFile && file == nil {
		w, isFile = nil, false
	}
	unseen := !s.Watched && (len(s.Taps) == 0 || s.Direct && s.refusal() == nil)
	switch {
	case isFile && (unseen || slices.ContainsFunc(s.outputs, func(r *Reader) bool { return r.writeEnd == file })):
		return file, s.refusal()
	case w == nil && unseen:
		return s.openNull()
	}
	r, childEnd, err := s.openOutput(w)
	if err != nil {
		return nil, err
	}
	for _, tap := range s.Taps {
		w = tap.InFront(w)
	}
	c := &copier{dst: w, pipe: r, done: make(chan struct{})}
	if i := slices.Index(s.childEnds, io.Closer(file)); i >= 0 { // an adopted pipe, which the copier now feeds
		s.childEnds, s.hostEnds, c.ends = slices.Delete(s.childEnds, i, i+1), append(s.hostEnds, file), file
	}
	s.copiers = append(s.copiers, c)
	return childEnd, nil
}

func (s *Set) openOutput(dst io.Writer) (r *Reader, childEnd *os.File, err error) {
	var hostEnd *os.File
	if s.Line != nil {
		hostEnd, childEnd = s.Line(dst)
	}
	if hostEnd == nil {
		return s.OutputPipe()
	}
	r = TerminalReader(hostEnd)
	s.childEnds, s.outputs = append(s.childEnds, childEnd), append(s.outputs, r)
	return r, childEnd, nil
}

func (s *Set) refusal() error {
	for _, tap := range s.Taps {
		if tap.Refusal != nil {
			return tap.Refusal
		}
	}
	return nil
}

func (s *Set) openNull() (_ *os.File, err error) {
	if s.null == nil {
		if s.null, err = openNull(); err == nil {
			s.childEnds = append(s.childEnds, s.null)
		}
	}
	return s.null, err
}

// SameWriter is a == b, but false where that would panic.
func SameWriter(a, b io.Writer) (same bool) {
	defer func() { _ = recover() }()
	return a == b
}

// SameFile is [os.SameFile], but false of Windows's pipes and devices, which all have one identity.
func SameFile(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && (runtime.GOOS != "windows" || a.Mode().IsRegular())
}

// sameOutput reports whether a and b lead to one file, as after 2>&1. One pipe then
// keeps the order of the writes.
func sameOutput(a, b io.Writer) bool {
	fileA, _ := a.(*os.File)
	fileB, _ := b.(*os.File)
	infoA, errA := fileA.Stat()
	infoB, errB := fileB.Stat()
	return errA == nil && errB == nil && (SameFile(infoA, infoB) || isCopy(fileA, fileB))
}

// inputPipe is a write end that may be closed twice.
type inputPipe struct {
	*os.File
	once sync.Once
	err  error
}

func (p *inputPipe) Close() error {
	p.once.Do(func() { p.err = p.File.Close() })
	return p.err
}
