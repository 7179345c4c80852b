package wintrack

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goproctree/go-proctree/internal/early/marker"
	"github.com/goproctree/go-proctree/internal/environ"
	"github.com/goproctree/go-proctree/internal/winproc"
)

// A table is the system's process table, or a test's. A process that has
// exited gives [os.ErrProcessDone].
type table interface {
	snapshot() ([]winproc.Entry, error)
	open(id winproc.ID) (handle, error)
	marker(id winproc.ID) (string, error)
}

type systemTable struct{}

func (systemTable) snapshot() ([]winproc.Entry, error) { return winproc.Snapshot() }

func (systemTable) open(id winproc.ID) (handle, error) {
	p, err := winproc.OpenID(id)
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (systemTable) marker(id winproc.ID) (string, error) {
	env, err := winproc.Environ(id)
	value, _ := environ.Get(env, marker.Variable)
	return value, err
}

// Between requests, scans go on so that members are seen before their parents
// exit. They come at most every idleInterval, and take at most one part in
// idleShare of the time.
const (
	idleInterval = 100 * time.Millisecond
	idleShare    = 100
)

// startLimit is how long a marker that cannot be read is tried again. Its
// process may be starting.
const startLimit = 3 * time.Second

// The scanners that serve all of the host's trees.
var (
	hostScanner     = &scanner{table: systemTable{}, host: os.Getpid()}
	onDemandScanner = &scanner{table: systemTable{}, host: os.Getpid(), onDemand: true}
)

// A scanner brings any number of trackers up to date with one snapshot.
type scanner struct {
	table    table
	host     int
	onDemand bool          // see [OnDemand]
	begun    atomic.Uint64 // the number of scans

	mu      sync.Mutex
	trees   []*tracker
	markers map[winproc.ID]string    // those read so far, of living processes
	unread  map[winproc.ID]time.Time // those that the latest scan missed, and since when
	idle    *time.Timer              // nil without scans between requests
	err     error                    // of the latest scan
}

func (s *scanner) add(t *tracker) *Tree {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trees = append(s.trees, t)
	if s.idle == nil && !s.onDemand {
		s.idle = time.AfterFunc(idleInterval, func() { _ = s.scan() })
	}
	return &Tree{scanner: s, tracker: t}
}

// remove stops tracking t and gives up its handles.
func (s *scanner) remove(t *tracker) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range t.members {
		t.drop(m)
	}
	s.trees = slices.DeleteFunc(s.trees, func(other *tracker) bool { return other == t })
	t.missedSince = time.Time{}
	if len(s.trees) > 0 {
		return
	}
	if s.idle != nil {
		s.idle.Stop()
	}
	s.idle, s.markers, s.unread, s.err = nil, nil, nil, nil
}

// locked runs f, which may use the trackers, between scans.
func (s *scanner) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

// scan returns after a scan that began after the call. Callers that arrive
// together share one.
func (s *scanner) scan() error {
	asked := s.begun.Load()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.begun.Load() == asked && len(s.trees) > 0 {
		s.begun.Add(1)
		start := time.Now()
		s.err = s.update()
		if s.idle != nil {
			s.idle.Reset(idleDelay(time.Since(start)))
		}
	}
	return s.err
}

func idleDelay(scanCost time.Duration) time.Duration {
	const longest = 10 * time.Second // a scan that spans a hibernation is no measure
	return min(max(idleInterval, idleShare*scanCost), longest)
}

func (s *scanner) update() error {
	for _, t := range s.trees {
		t.noteDeaths()
	}
	entries, err := s.table.snapshot()
	if err != nil {
		return err
	}
	v := newView(s.table, entries, s.host, s.markers)
	v.unreadBefore, v.orphansOnly = s.unread, s.onDemand
	for _, t := range s.trees {
		t.update(v)
	}
	s.markers, s.unread = v.markers, v.unread
	return nil
}

// A view is one snapshot, indexed. The host is not in it.
type view struct {
	table    table
	host     int
	byAge    []winproc.Entry // oldest first
	byPid    map[int]winproc.Entry
	children map[int][]winproc.Entry
	markers  map[winproc.ID]string

	orphansOnly bool // a process whose parent lives is judged by that parent alone

	// The markers to try again, after this scan and after the one before, and
	// when each first failed.
	unread, unreadBefore map[winproc.ID]time.Time
}

func newView(from table, entries []winproc.Entry, host int, known map[winproc.ID]string) *view {
	const systemPid = 4 // 0 is the idle process
	entries = slices.DeleteFunc(entries, func(e winproc.Entry) bool { return e.Pid == host || e.Pid <= systemPid })
	slices.SortFunc(entries, func(a, b winproc.Entry) int { return cmp.Compare(a.Created, b.Created) })
	v := &view{
		table:    from,
		host:     host,
		byAge:    entries,
		byPid:    make(map[int]winproc.Entry, len(entries)),
		children: map[int][]winproc.Entry{},
		markers:  make(map[winproc.ID]string, len(known)),
		unread:   map[winproc.ID]time.Time{},
	}
	for _, e := range entries {
		v.byPid[e.Pid] = e
		v.children[e.Parent] = append(v.children[e.Parent], e)
		if value, ok := known[e.ID]; ok {
			v.markers[e.ID] = value
		}
	}
	return v
}

func (v *view) bornSince(created int64) []winproc.Entry {
	i, _ := slices.BinarySearchFunc(v.byAge, created, func(e winproc.Entry, t int64) int { return cmp.Compare(e.Created, t) })
	return v.byAge[i:]
}

func (v *view) orphan(e winproc.Entry) bool {
	parent, alive := v.byPid[e.Parent]
	return e.Parent != v.host && (!alive || parent.Created > e.Created)
}

// marker reads a process's marker once in its life.
func (v *view) marker(id winproc.ID) string {
	value, known := v.markers[id]
	if known || !v.unread[id].IsZero() {
		return value
	}
	value, err := v.table.marker(id)
	if err != nil && !errors.Is(err, os.ErrPermission) {
		if since := cmp.Or(v.unreadBefore[id], time.Now()); time.Since(since) < startLimit {
			v.unread[id] = since
			return ""
		}
	}
	v.markers[id] = value
	return value
}
