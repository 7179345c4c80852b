package program

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/goproctree/go-proctree/backends/jobobject"
	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/early/stop"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/winproc"
)

const lookInterval = 10 * time.Millisecond

// spanJob serves all spans, since a process cannot leave a job. It ends nothing, and forbids nothing.
var spanJob = sync.OnceValues(func() (enclosure, error) {
	return enclose(jobobject.Driver{AllowBreakaway: true}, stop.Fate{Outlives: true})
})

// A Span is all that this program starts from Open on: what is in its job, but for those that were
// there already and their descendants.
type Span struct {
	job       enclosure
	isEarlier func(*winproc.Process) bool
}

// Open begins a span.
func Open() (*Span, error) {
	job, err := spanJob()
	if err != nil {
		return nil, err
	}
	isEarlier, err := job.SetAside()
	return &Span{job, isEarlier}, err
}

// open returns the members. The caller closes them.
func (s *Span) open() (members []*winproc.Process, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), backend.CloseLimit)
	defer cancel()
	all, err := s.job.OpenMembers(ctx)
	for _, p := range all {
		if s.isEarlier(p) {
			p.Close()
		} else {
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

// WaitEmpty returns nil once no member is alive. It comes before the other calls.
func (s *Span) WaitEmpty(ctx context.Context) error {
	s.job.Keep(keptNames())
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

// Merge has nothing to do.
func (*Span) Merge() {}

// Close has nothing to do.
func (*Span) Close() {}
