package mcpstdio

import (
	"bytes"
	"errors"
	"io"
	"os"
)

const (
	initialBuffer  = 16 << 10
	retainedBuffer = 2 << 20 // a larger one is given up after its line
)

// A lineReader splits a stream into lines, in linear time and in a buffer that
// grows no larger than its limit needs. Unlike a bufio.Scanner it applies the
// limit exactly, whatever the line ending, and gives memory back.
type lineReader struct {
	src   io.Reader
	limit int // on a line without its ending

	buf      []byte
	start    int // of the next line in buf
	searched int // buf[start:searched] holds no newline
	err      error
}

// next returns the next line without its "\n" or "\r\n"; the last may lack one.
// The line is valid until the next call, and has room to append one byte.
func (r *lineReader) next() ([]byte, error) {
	for {
		if i := bytes.IndexByte(r.buf[r.searched:], '\n'); i >= 0 {
			return r.take(r.searched+i, r.searched+i+1)
		}
		r.searched = len(r.buf)
		pending := len(r.buf) - r.start
		switch {
		case pending-len("\r") > r.limit:
			return nil, &TooLargeError{Limit: r.limit}
		case errors.Is(r.err, os.ErrDeadlineExceeded):
			r.err = nil // the next call reads on
			return nil, os.ErrDeadlineExceeded
		case r.err == nil:
			r.fill()
		case pending > 0 && errors.Is(r.err, io.EOF):
			return r.take(len(r.buf), len(r.buf))
		default:
			return nil, r.err
		}
	}
}

func (r *lineReader) take(end, next int) ([]byte, error) {
	line := bytes.TrimSuffix(r.buf[r.start:end], []byte("\r"))
	if len(line) > r.limit {
		return nil, &TooLargeError{Limit: r.limit}
	}
	r.start, r.searched = next, next
	return line, nil
}

// fill moves the unfinished line to the front of a buffer that has room after
// it, and reads once. The buffer's last byte stays free for next's caller.
func (r *lineReader) fill() {
	pending := r.buf[r.start:]
	switch size := cap(r.buf); {
	case size == 0, size > retainedBuffer && r.start > 0 && len(pending) < initialBuffer/2:
		r.buf = append(make([]byte, 0, initialBuffer), pending...)
	case r.start > 0:
		r.buf = append(r.buf[:0], pending...)
	case len(pending) == size-1:
		size = min(2*size, r.limit) + len("\r\n") + 1
		r.buf = append(make([]byte, 0, size), pending...)
	}
	r.start, r.searched = 0, len(r.buf)

	n, err := r.src.Read(r.buf[len(r.buf) : cap(r.buf)-1])
	r.buf, r.err = r.buf[:len(r.buf)+n], err
}
