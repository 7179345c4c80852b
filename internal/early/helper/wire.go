//go:build unix

package helper

import (
	"errors"
	"io"
	"slices"
)

// Host and helper are one executable, so the format needs no version. A frame
// is a number giving its length, followed by a message's fields.

const (
	numberSize = 8
	maxFrame   = 1 << 30
)

var (
	errClosed    = errors.New("the other end has closed")
	errMalformed = errors.New("malformed message")
)

// A Message can cross the socket between host and helper.
type Message interface {
	// fields passes each field to c, which either writes or fills it.
	fields(c *codec)
}

// Send writes m to w in one call.
func Send(w io.Writer, m Message) error {
	_, err := w.Write(Append(make([]byte, 0, 256), m))
	return err
}

// Append appends m's frame to data.
func Append(data []byte, m Message) []byte {
	c := codec{data: append(data, make([]byte, numberSize)...)}
	m.fields(&c)
	putNumber(c.data[len(data):], int64(len(c.data)-len(data)-numberSize))
	return c.data
}

// Receive fills m with the next message from r.
func Receive(r io.Reader, m Message) error {
	frame, err := readFrame(r, nil)
	if err != nil {
		return err
	}
	return decode(frame, m)
}

func decode(frame []byte, m Message) error {
	c := codec{data: frame, decoding: true}
	if m.fields(&c); c.failed || len(c.data) > 0 {
		return errMalformed
	}
	return nil
}

// readFrame returns the next message's bytes, in buf if they fit.
func readFrame(r io.Reader, buf []byte) ([]byte, error) {
	buf, err := readFull(r, buf, numberSize)
	if err != nil {
		return nil, err
	}
	size := getNumber(buf)
	if size < 0 || size > maxFrame {
		return nil, errMalformed
	}
	return readFull(r, buf, int(size))
}

func readFull(r io.Reader, buf []byte, size int) ([]byte, error) {
	buf = slices.Grow(buf[:0], size)[:size]
	for filled := 0; filled < size; {
		n, err := r.Read(buf[filled:])
		if err != nil {
			return nil, err
		}
		if n == 0 {
			return nil, errClosed
		}
		filled += n
	}
	return buf, nil
}

// A codec runs in one of two directions, so that a message lists its fields once.
type codec struct {
	data             []byte
	decoding, failed bool
}

// take returns the next n bytes to decode, or nil if there are too few.
func (c *codec) take(n int) []byte {
	if n < 0 || n > len(c.data) {
		c.failed = true
		return nil
	}
	taken := c.data[:n]
	c.data = c.data[n:]
	return taken
}

func number[T ~int | ~int32 | ~int64 | ~uint32 | ~uint64 | ~uintptr](c *codec, v *T) {
	if !c.decoding {
		c.data = append(c.data, make([]byte, numberSize)...)
		putNumber(c.data[len(c.data)-numberSize:], int64(*v))
	} else if b := c.take(numberSize); b != nil {
		*v = T(getNumber(b))
	}
}

func flag(c *codec, v *bool) {
	n := 0
	if *v {
		n = 1
	}
	if number(c, &n); c.decoding {
		*v = n != 0
	}
}

func text(c *codec, v *string) {
	size := len(*v)
	if number(c, &size); c.decoding {
		*v = string(c.take(size))
	} else {
		c.data = append(c.data, *v...)
	}
}

func list[T any](c *codec, v *[]T, element func(*codec, *T)) {
	count := len(*v)
	if number(c, &count); c.decoding {
		if count < 0 || count > len(c.data)/numberSize {
			c.failed = true
			return
		}
		*v = make([]T, count)
	}
	for i := range *v {
		element(c, &(*v)[i])
	}
}

func putNumber(b []byte, n int64) {
	for i := range numberSize {
		b[i] = byte(n >> (8 * i))
	}
}

func getNumber(b []byte) (n int64) {
	for i := range numberSize {
		n |= int64(b[i]) << (8 * i)
	}
	return n
}
