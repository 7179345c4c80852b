package proctable

import (
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/early/marker"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// Linux allocates pids in rising order, so the processes born since a recent
// moment can be probed one by one, however many others there are.
const (
	maxProbes   = 256
	maxProbeAge = 250 * time.Millisecond // too short for pids to come round again
	maxRounds   = 32                     // bounds the catching up on a busy machine
)

// fewSince reports whether scan can be given id as Since.
func fewSince(id ID) bool { return Age(id) <= maxProbeAge && canProbe(id.Pid, lastPid(), maxProbes) }

func canProbe(first, last, most int) bool { return first > 0 && first <= last+1 && last-first < most }

// scan reads the table, which is not atomic: a process can fork and exit between
// being listed and being read. So whenever it finds one dead, it goes on to
// read those born meanwhile.
func scan(q Query) (Snapshot, error) { return scanProbing(q, maxProbes) }

func scanProbing(q Query, most int) (Snapshot, error) {
	s := newScanner(q)
	next := q.Since.Pid
	for range maxRounds {
		s.Newest.Start, _ = now()
		s.Newest.Pid = lastPid()
		s.sawDeath = false
		var err error
		if canProbe(next, s.Newest.Pid, most) {
			err = s.probe(next, s.Newest.Pid)
			next = s.Newest.Pid + 1
		} else {
			err = s.list()
			next = s.Newest.Pid - ForksPending
		}
		if err != nil {
			return Snapshot{}, err
		}
		if !s.sawDeath {
			break
		}
	}
	if procHides() {
		if err := s.linkHidden(); err != nil {
			return Snapshot{}, err
		}
	}
	if s.Newest.Pid == 0 {
		s.Newest = ID{}
	}
	return s.finish(), nil
}

type scanner struct {
	Snapshot
	query    Query
	began    time.Duration // since boot
	seen     map[int]bool
	sawDeath bool
	environ  []byte // reused
	waits    int    // for processes in an exec
}

func newScanner(q Query) scanner { return scanner{query: q, began: uptime(), seen: map[int]bool{}} }

// finish marks the Late entries.
func (s *scanner) finish() Snapshot {
	if uptime()-s.began > MaxAbsence {
		for i, e := range s.Entries {
			s.Entries[i].Late = time.Duration(e.Start)*tick > s.began-tick
		}
	}
	return s.Snapshot
}

func (s *scanner) probe(first, last int) error {
	var pids []int
	for pid := first; pid <= last; pid++ {
		switch {
		case s.seen[pid], s.query.Dead[pid]:
		case Gone(probeProcess(pid)): // most are, and /proc is slow to say so
			s.sawDeath = true
		default:
			pids = append(pids, pid)
		}
	}
	return s.readAll(pids)
}

func (s *scanner) readAll(pids []int) error {
	stats, errs := make([]stat, len(pids)), make([]error, len(pids))
	Spread(len(pids), func(i int) { stats[i], errs[i] = readProcess(pids[i]) })
	s.Entries = slices.Grow(s.Entries, len(pids))
	for i, pid := range pids {
		if err := s.take(pid, stats[i], errs[i]); err != nil {
			return err
		}
	}
	return nil
}

func (s *scanner) list() error {
	names, err := rawfile.List("/proc")
	if err != nil {
		return err
	}
	kernel := kernelThreads()
	pids := make([]int, 0, len(names))
	for _, name := range names {
		if pid, ok := rawfile.Number(name); ok && !kernel[int(pid)] && !s.seen[int(pid)] {
			pids = append(pids, int(pid))
		}
	}
	if err := s.readAll(pids); err != nil {
		return err
	}
	if procHides() {
		return s.probeHidden()
	}
	return nil
}

func (s *scanner) read(pid int) error {
	if s.seen[pid] {
		return nil
	}
	st, err := readProcess(pid)
	return s.take(pid, st, err)
}

// take adds what readProcess gave for pid.
func (s *scanner) take(pid int, st stat, err error) error {
	if err == nil && !st.thread && st.flags&flagKernel == 0 {
		err = s.readMarks(&st.Entry)
	}
	switch {
	case Gone(err):
		s.sawDeath = true
		return nil
	case denied(err), st.thread:
		return nil
	case err != nil:
		return err
	}
	s.sawDeath = s.sawDeath || st.Dead
	s.seen[pid] = true
	s.Entries = append(s.Entries, st.Entry)
	return nil
}

// readMarks adds those that the query asks for.
func (s *scanner) readMarks(e *Entry) error {
	needed := s.query.NeedMarker != nil && s.query.NeedMarker(*e)
	if needed || s.query.Stamps {
		e.Stamp = StampOf(e.Pid)
	}
	if !needed || e.Hidden() {
		return nil
	}
	if s.query.Cgroups {
		e.CgroupMarker = marker.OfCgroup(Cgroup(e.Pid))
	}
	return s.readMarker(e)
}

// lastPid returns the pid that was allocated last, or 0 if that is not known.
func lastPid() int {
	var buf [128]byte
	n, _ := syscall.Pread(int(loadavg()), buf[:], 0)
	text := buf[:max(n, 0)]
	_, text = rawfile.NextWord(text[slices.Index(text, '/')+1:]) // as in "0.20 0.18 0.12 1/80 11206"
	last, _ := rawfile.NextWord(text)
	pid, _ := rawfile.Number(last)
	return int(pid)
}

// loadavg stays open, since opening it would add a thirtieth to a short command. It is
// -1 where a container mounts an imitation over it.
var loadavg = sync.OnceValue(func() rawfile.FD {
	const procMagic = 0x9fa0
	var fs syscall.Statfs_t
	if syscall.Statfs("/proc/loadavg", &fs) == nil && fs.Type == procMagic {
		if fd, err := rawfile.Open("/proc/loadavg", syscall.O_RDONLY); err == nil {
			return fd
		}
	}
	return -1
})
