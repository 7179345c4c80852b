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
		var roots []ID
		for _, q := range b.queries {
			roots = append(roots, q.Roots...)
		}
		if roots != nil && slices.ContainsFunc(b.queries, func(q Query) bool { return q.Roots == nil }) {
			roots = append(roots, ID{}) // older than any process
		}
		b.snapshot, b.err = s.scan(Query{Roots: roots, NeedMarker: func(e Entry) bool {
			return !e.Dead && slices.ContainsFunc(b.queries, func(q Query) bool { return q.NeedMarker != nil && q.NeedMarker(e) })
		}})
		if len(b.queries) > 1 {
			b.snapshot = b.snapshot.Indexed()
		}
	})
	return b.snapshot, b.err
}
