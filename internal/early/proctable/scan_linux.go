package proctable

import (
	"errors"
	"sync"
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/marker"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// Linux allocates pids in rising order, so the processes born since a recent
// moment can be probed one by one, however many others there are.
const (
	maxProbes   = 256
	maxProbeAge = 250 * rawfile.Millisecond // too short for pids to come round again
	maxRounds   = 32                        // bounds the catching up on a busy machine
)

// fewSince reports whether scan can be given id as Since.
func fewSince(id ID) bool { return Age(id) <= maxProbeAge && canProbe(id.Pid, lastPid()) }

func canProbe(first, last int) bool { return first > 0 && first <= last+1 && last-first < maxProbes }

// scan reads the table, which is not atomic: a process can fork and exit between
// being listed and being read. So whenever it finds one dead, it goes on to
// read those born meanwhile.
func scan(q Query) (Snapshot, error) {
	s := scanner{query: q, seen: map[int]bool{}}
	next := q.Since.Pid
	for range maxRounds {
		s.Newest.Start, _ = now()
		s.Newest.Pid = lastPid()
		s.sawDeath = false
		var err error
		if canProbe(next, s.Newest.Pid) {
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
	if s.Newest.Pid == 0 {
		s.Newest = ID{}
	}
	return s.Snapshot, nil
}

type scanner struct {
	Snapshot
	query    Query
	seen     map[int]bool
	sawDeath bool
	environ  []byte // reused
}

func (s *scanner) probe(first, last int) error {
	for pid := first; pid <= last; pid++ {
		if err := s.read(pid); err != nil {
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
	for _, name := range names {
		if pid, ok := rawfile.Number(name); ok {
			if err := s.read(int(pid)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *scanner) read(pid int) error {
	if s.seen[pid] {
		return nil
	}
	st, err := readStat(pid)
	if err == nil && !st.thread && st.flags&flagKernel == 0 && s.query.NeedMarker != nil && s.query.NeedMarker(st.Entry) {
		st.Marker, err = s.readMarker(pid)
	}
	switch {
	case Gone(err):
		s.sawDeath = true
		return nil
	case hidden(err), st.thread:
		return nil
	case err != nil:
		return err
	}
	s.sawDeath = s.sawDeath || st.Dead
	s.seen[pid] = true
	s.Entries = append(s.Entries, st.Entry)
	return nil
}

// readMarker waits for a process in the middle of an exec, whose environment
// reads as empty until the new program is loaded.
func (s *scanner) readMarker(pid int) (string, error) {
	loaded := false
	for range 200 {
		block, err := rawfile.Read(procPath(pid, "environ"), s.environ)
		if len(block) > 0 {
			s.environ = block
			return marker.Find(block), nil
		}
		if err != nil && !hidden(err) && !Gone(err) && !errors.Is(err, syscall.ENOENT) {
			return "", err
		}
		switch st, statErr := readStat(pid); {
		case statErr != nil:
			return "", statErr
		case st.flags&flagExiting != 0:
			s.sawDeath = true
			return "", nil
		case hidden(err), loaded && st.codeStart != 0:
			return "", nil
		default:
			if loaded = st.codeStart != 0; !loaded {
				rawfile.Sleep(rawfile.Millisecond)
			}
		}
	}
	return "", nil
}

func hidden(err error) bool { return errors.Is(err, syscall.EACCES) || errors.Is(err, syscall.EPERM) }

// lastPid returns the pid that was allocated last, or 0 if that is not known.
func lastPid() int {
	var buf [128]byte
	text, err := readOnce("/proc/loadavg", buf[:])
	if err != nil || !loadavgIsGenuine() {
		return 0
	}
	var word []byte
	for range 5 {
		word, text = rawfile.NextWord(text)
	}
	pid, _ := rawfile.Number(word)
	return int(pid)
}

// loadavgIsGenuine is false where a container mounts an imitation over it.
var loadavgIsGenuine = sync.OnceValue(func() bool {
	const procMagic = 0x9fa0
	var fs syscall.Statfs_t
	return syscall.Statfs("/proc/loadavg", &fs) == nil && fs.Type == procMagic
})
