package mcpstdio

import (
	"os"

	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/stream"
)

const (
	stderrKept   = 4 << 10
	stderrBuffer = 8 << 10
)

// A stderrPipe reads a server's stderr for as long as its tree lives, passes it
// on, and remembers the end.
type stderrPipe struct {
	writeEnd *os.File
	readEnd  *stream.Reader
	logs     *labeler
	tail     stream.Excerpt
	done     <-chan struct{}
}

func newStderrPipe(logs *labeler) (*stderrPipe, error) {
	readEnd, writeEnd, err := stream.Pipe()
	if err != nil {
		return nil, err
	}
	p := &stderrPipe{writeEnd: writeEnd, readEnd: readEnd, logs: logs, tail: stream.Excerpt{Tail: stderrKept}}
	p.done = wait.Go(p.pump)
	return p, nil
}

// lastWords returns the end of all that has been written so far, including what
// is still in the pipe. It does not wait for the pipe's end, which the server's
// children may put off.
func (p *stderrPipe) lastWords() []byte {
	wait.AtMost(exitLag, p.readEnd.CatchUp())
	return tailOf(&p.tail)
}

// finish passes on what is in the pipe now, and releases it.
func (p *stderrPipe) finish() {
	_ = p.writeEnd.Close()
	p.readEnd.Finish()
	<-p.done
	_ = p.readEnd.Close()
}

func (p *stderrPipe) pump() {
	defer p.logs.endLine()
	buf := make([]byte, stderrBuffer)
	for {
		n, err := p.readEnd.Read(buf)
		_, _ = p.tail.Write(buf[:n])
		p.logs.write(buf[:n])
		if err != nil {
			return
		}
	}
}

func tailOf(e *stream.Excerpt) []byte {
	_, _, tail := e.Parts()
	return tail
}
