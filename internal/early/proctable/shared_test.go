//go:build unix

package proctable

import (
	"runtime"
	"sync"
	"testing"
)

func TestLatecomersShareTheNextScan(t *testing.T) {
	const latecomers = 5
	began, finish := make(chan struct{}), make(chan struct{})
	scans := 0
	s := &sharedScanner{scan: func(q Query) (Snapshot, error) {
		if scans++; scans == 1 {
			close(began)
			<-finish
		}
		snapshot := Snapshot{Newest: ID{Pid: scans}}
		for pid := range 2 * latecomers {
			if e := (Entry{ID: ID{Pid: pid}}); q.NeedMarker(e) {
				snapshot.Entries = append(snapshot.Entries, e)
			}
		}
		return snapshot, nil
	}}
	var callers sync.WaitGroup
	callers.Go(func() { _, _ = s.Scan(Query{}) })
	<-began
	for pid := range latecomers {
		callers.Go(func() {
			got, _ := s.Scan(Query{NeedMarker: func(e Entry) bool { return e.Pid == pid }})
			if got.Newest.Pid != 2 || len(got.Entries) != latecomers {
				t.Errorf("got scan %d with %d markers, want the second with %d", got.Newest.Pid, len(got.Entries), latecomers)
			}
		})
	}
	for waiting := 0; waiting < latecomers; runtime.Gosched() {
		if s.mu.Lock(); s.next != nil {
			waiting = len(s.next.queries)
		}
		s.mu.Unlock()
	}
	close(finish)
	callers.Wait()
}
