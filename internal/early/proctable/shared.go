//go:build unix

package proctable

import (
	"slices"
	"sync"
)

// A sharedScanner lets one scan answer all who asked while the one before was
// running, so that stopping many trees at once costs little more than stopping
// one. Nobody gets a scan that began before they asked.
type sharedScanner struct {
	scan func(Query) (Snapshot, error)

	running sync.Mutex
	mu      sync.Mutex
	next    *batch
}

type batch struct {
	queries  []Query
	once     sync.Once
	snapshot Snapshot
	err      error
}

func (s *sharedScanner) Scan(q Query) (Snapshot, error) {
	s.mu.Lock()
	if s.next == nil {
		s.next = new(batch)
	}
	b := s.next
	b.queries = append(b.queries, q)
	s.mu.Unlock()

	b.once.Do(func() {
		s.running.Lock()
		defer s.running.Unlock()
		s.mu.Lock()
		s.next = nil
		s.mu.Unlock()
		b.snapshot, b.err = s.scan(Query{NeedMarker: func(e Entry) bool {
			return slices.ContainsFunc(b.queries, func(q Query) bool { return q.NeedMarker != nil && q.NeedMarker(e) })
		}})
	})
	return b.snapshot, b.err
}
