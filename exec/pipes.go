package exec

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/goproctree/go-proctree/internal/stream"
)

// Output is [os/exec.Cmd.Output].
func (c *Cmd) Output() ([]byte, error) {
	if c.Stdout != nil {
		return nil, alreadySet("Stdout")
	}
	var stdout bytes.Buffer
	c.Stdout = &stdout
	var stderr *stream.Excerpt
	if c.Stderr == nil {
		stderr = &stream.Excerpt{Head: 32 << 10, Tail: 32 << 10}
		c.Stderr = stderr
	}
	err := c.Run()
	if exit, ok := errors.AsType[*ExitError](err); ok && stderr != nil {
		text, omitted, tail := stderr.Parts()
		if omitted > 0 {
			text = fmt.Appendf(text, "\n... omitting %d bytes ...\n", omitted)
		}
		exit.Stderr = slices.Concat(text, tail)
	}
	return stdout.Bytes(), err
}

// CombinedOutput is [os/exec.Cmd.CombinedOutput].
func (c *Cmd) CombinedOutput() ([]byte, error) {
	switch {
	case c.Stdout != nil:
		return nil, alreadySet("Stdout")
	case c.Stderr != nil:
		return nil, alreadySet("Stderr")
	}
	var output bytes.Buffer
	c.Stdout, c.Stderr = &output, &output
	err := c.Run()
	return output.Bytes(), err
}

// StdinPipe is [os/exec.Cmd.StdinPipe]. The pipe is an *os.File, which Wait closes.
func (c *Cmd) StdinPipe() (io.WriteCloser, error) {
	r, w, err := c.pipe("Stdin", c.Stdin != nil)
	if err != nil {
		return nil, err
	}
	c.Stdin = r
	c.pipes().Adopt([]io.Closer{r}, []io.Closer{w})
	return w, nil
}

// StdoutPipe is [os/exec.Cmd.StdoutPipe]. The pipe is an *os.File, which Wait
// closes.
func (c *Cmd) StdoutPipe() (io.ReadCloser, error) { return c.outputPipe("Stdout", &c.Stdout) }

// StderrPipe is like [Cmd.StdoutPipe] for the standard error.
func (c *Cmd) StderrPipe() (io.ReadCloser, error) { return c.outputPipe("Stderr", &c.Stderr) }

func (c *Cmd) outputPipe(name string, field *io.Writer) (io.ReadCloser, error) {
	r, w, err := c.pipe(name, *field != nil)
	if err != nil {
		return nil, err
	}
	*field = w
	c.pipes().Adopt([]io.Closer{w}, []io.Closer{r})
	return r, nil
}

func (c *Cmd) pipe(name string, taken bool) (r, w *os.File, err error) {
	switch {
	case taken:
		return nil, nil, alreadySet(name)
	case c.Process != nil:
		return nil, nil, errors.New("exec: " + name + "Pipe after process started")
	}
	return os.Pipe()
}

func alreadySet(field string) error { return errors.New("exec: " + field + " already set") }
