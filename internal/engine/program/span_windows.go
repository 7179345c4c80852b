package program

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/winproc"
)

const lookInterval = 10 * time.Millisecond

// spanJob serves all spans, since a process cannot leave a job. It ends nothing.
var spanJob = sync.OnceValues(func() (enclosure, error) { return enclose(true) })

// A Span is all that this program starts from Open on: what is new in its job, but for the
// descendants of what was there. One of those that has lost its parent unseen counts as new.
type Span struct {
	job     enclosure
	earlier map[int]*winproc.Process // the handles reserve their pids
}

// Open begins a span.
func Open() (*Span, error) {
	job, err := spanJob()
	if err != nil {
		return nil, err
	}
	s := &Span{job: job, earlier: map[int]*winproc.Process{}}
	earlier, _ := s.open() // Members reports a failure
	for _, p := range earlier {
		s.earlier[p.Pid] = p
	}
	return s, nil
}

// open returns the members. The caller closes them.
func (s *Span) open() (members []*winproc.Process, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), backend.CloseLimit)
	defer cancel()
	all, err := s.job.OpenMembers(ctx)
	for _, p := range all { // oldest first
		switch {
		case s.earlier[p.Pid] != nil:
			p.Close()
		case s.earlier[p.Entry().Parent] != nil:
			s.earlier[p.Pid] = p
		default:
			members = append(members, p)
		}
	}
	return members, err
}

// Members lists the living members.
func (s *Span) Members() (pids []int, err error) {
	members, err := s.open()
	for _, p := range members {
		pids = append(pids, p.Pid)
		p.Close()
	}
	return pids, err
}

// WaitEmpty returns nil once no member is alive.
func (s *Span) WaitEmpty(ctx context.Context) error {
	return s.untilEmpty(ctx, func(*winproc.Process) error { return nil })
}

// Terminate has no gentle request to send.
func (*Span) Terminate(context.Context) error { return winproc.Unsupported(os.Interrupt) }

// Kill returns nil once no member is alive.
func (s *Span) Kill(ctx context.Context) error { return s.untilEmpty(ctx, (*winproc.Process).Kill) }

func (s *Span) untilEmpty(ctx context.Context, do func(*winproc.Process) error) error {
	for {
		members, err := s.open()
		for _, p := range members {
			err = errors.Join(err, winproc.UnlessDone(do(p)))
			p.Close()
		}
		if err != nil || len(members) == 0 {
			return err
		}
		if err := wait.Sleep(ctx, lookInterval); err != nil {
			return err
		}
	}
}

// Merge is Close.
func (s *Span) Merge() { s.Close() }

// Close ends the span.
func (s *Span) Close() {
	for _, p := range s.earlier {
		p.Close()
	}
}
