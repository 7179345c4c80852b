package stream

import (
	"context"
	"io"
	"os"
	"slices"
	"time"

	"github.com/goproctree/go-proctree/internal/early/wait"
)

// Start begins the copying, once the command has its files.
func (s *Set) Start() {
	closeAll(s.childEnds)
	if s.feeder != nil {
		go s.feeder.run()
	}
	for _, c := range s.copiers {
		go c.run()
	}
}

// Abort closes the pipes of a command that has not started.
func (s *Set) Abort() {
	closeAll(s.childEnds)
	s.finish()
	s.CloseAdopted()
}

// CloseAdopted closes the host's ends of the adopted pipes.
func (s *Set) CloseAdopted() { closeAll(s.hostEnds) }

// Drain delivers what is in the pipes now, and no more, so a process that still holds one
// delays nothing. Once stopping has ended, it gives up on a writer that is stuck. It returns
// the first failure to copy. It leaves to DrainFiles the output that goes to a file.
func (s *Set) Drain(stopping context.Context) error {
	s.finish()
	err := s.awaitCopiers(stopping, false)
	if s.feeder != nil && wait.AtMost(readLimit, s.feeder.done) && s.feeder.err != nil {
		return s.feeder.err
	}
	return err
}

// DrainFiles is Drain for the output that is copied only because it is Watched. Call it as soon
// as the tree is over, which is when those files would otherwise have had it all.
func (s *Set) DrainFiles(stopping context.Context) error {
	if !s.Watched {
		return nil
	}
	for _, r := range s.outputs {
		r.Finish()
	}
	return s.awaitCopiers(stopping, true)
}

func (s *Set) awaitCopiers(stopping context.Context, toFiles bool) (first error) {
	for _, c := range s.copiers {
		if _, toFile := c.dst.(*os.File); toFile == toFiles {
			if err := c.wait(stopping); first == nil {
				first = err
			}
		}
	}
	return first
}

func (s *Set) finish() {
	if s.input != nil {
		wait.Run(closeLimit, func() { _ = s.input.Close() })
	}
	if s.takeBack != nil {
		s.takeBack()
	}
	for _, r := range s.outputs {
		r.Finish()
	}
}

func closeAll(files []io.Closer) {
	for _, f := range files {
		_ = f.Close() // it may be closed already
	}
}

// Await waits until the copying ends by itself, ctx ends, or a delay that is not zero has
// passed. It reports whether the delay cut off a process that still had one of the pipes.
func (s *Set) Await(ctx context.Context, delay time.Duration) (cut bool) {
	limit := ctx
	if delay != 0 {
		var cancel context.CancelFunc
		limit, cancel = context.WithTimeout(ctx, delay)
		defer cancel()
	}
	for _, c := range s.copiers {
		_ = wait.For(limit, c.done)
	}
	for limit.Err() == nil && s.feeder.held() {
		look, cancel := context.WithTimeout(limit, readLimit)
		_ = wait.For(look, s.feeder.done)
		cancel()
	}
	return limit.Err() != nil && ctx.Err() == nil && (s.CopyHeld() || s.feeder.held())
}

// CatchUp waits until all that has been written so far is delivered, and reports whether it
// was before ctx ended. err is the first failure to copy until then.
func (s *Set) CatchUp(ctx context.Context) (delivered bool, err error) {
	for _, c := range s.copiers {
		select {
		case <-c.pipe.CatchUp():
		case <-c.done:
		case <-ctx.Done():
			return false, nil
		}
		if err == nil && wait.Closed(c.done) {
			err = c.err
		}
	}
	return true, err
}

// Activity returns how many bytes the command has written, and whether some of them are being
// delivered at this moment.
func (s *Set) Activity() (written int64, delivering bool) {
	if s.Terminal != nil {
		const smallestPipe = 4 << 10
		written, unread := s.Terminal.Output.Arrived()
		return written, unread >= smallestPipe // the command may be waiting for its reader
	}
	for _, r := range s.outputs {
		arrived, _ := r.Arrived()
		written += arrived
	}
	return written, slices.ContainsFunc(s.copiers, (*copier).writing)
}

// Copying reports whether there is any goroutine to wait for.
func (s *Set) Copying() bool { return s.feeder != nil || len(s.copiers) > 0 }

// Copies reports whether f is the write end of a pipe that is being copied.
func (s *Set) Copies(f *os.File) bool {
	return slices.ContainsFunc(s.copiers, func(c *copier) bool { return c.pipe.writeEnd == f })
}

// CopyHeld reports whether some process can still write to a pipe that is copied to a writer.
func (s *Set) CopyHeld() bool {
	return slices.ContainsFunc(s.copiers, func(c *copier) bool { return c.dst != nil && c.pipe.Held() })
}

// PipeHeld does the same for the adopted pipes, which the caller reads.
func (s *Set) PipeHeld() bool {
	return slices.ContainsFunc(s.hostEnds, func(end io.Closer) bool {
		pipe, _ := end.(*os.File)
		return pipe != nil && hasWriter(pipe)
	})
}

// BeingRead reports whether the output has yet to reach its end.
func (s *Set) BeingRead() bool {
	return s.PipeHeld() || slices.ContainsFunc(s.copiers, func(c *copier) bool { return !wait.Closed(c.done) })
}

// Spent reports whether f is the read end of a pipe that will never give a byte.
func Spent(f *os.File) bool {
	held := heldWhenEmpty(f)
	size, err := queued(f)
	return !held && err == nil && size == 0
}
