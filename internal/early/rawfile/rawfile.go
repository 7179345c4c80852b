//go:build unix

// Package rawfile does the little file work that helper processes need, with
// package syscall alone. Its errors are bare syscall.Errno values.
package rawfile

import (
	"errors"
	"slices"
	"syscall"
)

// FD is an open, blocking descriptor.
type FD int

// Open opens path, closed on exec.
func Open(path string, mode int) (FD, error) {
	fd, err := retry(func() (int, error) { return syscall.Open(path, mode|syscall.O_CLOEXEC, 0) })
	return FD(fd), err
}

// Read returns 0 and no error at the end of the file.
func (fd FD) Read(p []byte) (int, error) {
	return retry(func() (int, error) { return syscall.Read(int(fd), p) })
}

// Write writes all of p.
func (fd FD) Write(p []byte) (int, error) {
	written := 0
	for written < len(p) {
		n, err := retry(func() (int, error) { return syscall.Write(int(fd), p[written:]) })
		if err != nil {
			return written, err
		}
		written += n
	}
	return written, nil
}

// Close closes fd.
func (fd FD) Close() { _ = syscall.Close(int(fd)) }

// Read returns the content of a file, in buf's memory if that is large enough.
func Read(path string, buf []byte) ([]byte, error) {
	fd, err := Open(path, syscall.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer fd.Close()
	for buf = buf[:0]; ; {
		buf = slices.Grow(buf, 512)
		n, err := fd.Read(buf[len(buf):cap(buf)])
		if n == 0 {
			return buf, err
		}
		buf = buf[:len(buf)+n]
	}
}

// Write writes text to an existing file.
func Write(path, text string) error {
	fd, err := Open(path, syscall.O_WRONLY)
	if err != nil {
		return err
	}
	defer fd.Close()
	_, err = fd.Write([]byte(text))
	return err
}

// List returns the names in a directory.
func List(path string) ([]string, error) {
	fd, err := Open(path, syscall.O_RDONLY|syscall.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer fd.Close()
	var names []string
	buf := make([]byte, 8<<10)
	for {
		n, err := retry(func() (int, error) { return syscall.ReadDirent(int(fd), buf) })
		if n == 0 {
			return names, err
		}
		_, _, names = syscall.ParseDirent(buf[:n], -1, names)
	}
}

// NextWord splits off the first word of text, skipping spaces and newlines.
func NextWord(text []byte) (word, rest []byte) {
	start := 0
	for start < len(text) && (text[start] == ' ' || text[start] == '\n') {
		start++
	}
	end := start
	for end < len(text) && text[end] != ' ' && text[end] != '\n' {
		end++
	}
	return text[start:end], text[end:]
}

// Number parses a decimal integer, wrapping around if it overflows. It does not
// allocate, even on failure.
func Number[T string | []byte](word T) (n int64, ok bool) {
	sign := int64(1)
	if len(word) > 0 && word[0] == '-' {
		sign, word = -1, word[1:]
	}
	for i := range len(word) {
		if word[i] < '0' || word[i] > '9' {
			return 0, false
		}
		n = n*10 + int64(word[i]-'0')
	}
	return sign * n, len(word) > 0
}

func retry(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, syscall.EINTR) {
			return max(n, 0), err
		}
	}
}
