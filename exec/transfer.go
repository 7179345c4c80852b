package exec

import (
	"errors"
	"io"
	"os"
	"sync/atomic"

	"github.com/goproctree/go-proctree/internal/stream"
)

// An output copies what the tree writes to a writer of the caller's.
type output struct {
	pipe     *stream.Reader
	childEnd *os.File
	dst      io.Writer

	done chan struct{}
	err  error // set before done is closed
}

func (o *output) run() {
	defer close(o.done)
	defer o.pipe.Close() // after a failure, members get a broken pipe instead of blocking
	_, o.err = io.Copy(o.dst, o.pipe)
}

// An input copies a reader of the caller's to the tree.
type input struct {
	pipe    *os.File
	src     io.Reader
	writing atomic.Bool

	done chan struct{}
	err  error // set before done is closed
}

var errUnread = errors.New("the command does not read its input")

func (in *input) run() {
	defer close(in.done)
	defer in.pipe.Close()
	if _, err := io.Copy(in, in.src); !errors.Is(err, errUnread) { // it is free not to
		in.err = err
	}
}

func (in *input) Write(p []byte) (int, error) {
	in.writing.Store(true)
	defer in.writing.Store(false)
	n, err := in.pipe.Write(p)
	if err != nil {
		return n, errUnread
	}
	return n, nil
}

// held reports whether some process is still being fed. A nil input feeds none.
func (in *input) held() bool { return in != nil && (in.writing.Load() || stream.HasReader(in.pipe)) }
