package stream

import (
	"io"
	"os"
)

// Forward returns a real pipe that carries r's bytes, to be a child's input. Call
// takeBack when the child is over. It closes the pipe and gives r back what the
// child did not read, so that nothing is lost to the next reader.
func (r *Reader) Forward() (input *os.File, takeBack func(), err error) {
	input, feed, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	r.betweenReads(func() { r.forwards++ })
	stop := make(chan struct{})
	go func() {
		defer feed.Close()
		buf := make([]byte, 32<<10)
		for err := error(nil); err == nil; {
			var n int
			if n, err = r.readUntil(stop, buf); n > 0 {
				_, err = feed.Write(buf[:n])
			}
		}
	}()
	return input, func() {
		defer input.Close()
		r.betweenReads(func() { close(stop) })
		unread, _ := io.ReadAll(input) // our own pipe, whose one writer is ending
		r.betweenReads(func() {
			r.rest = append(unread, r.rest...)
			r.forwards--
			r.closeIfDue()
		})
	}, nil
}
