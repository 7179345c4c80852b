package helper

import "github.com/goproctree/go-proctree/internal/early/cgroupfs"

// A cgroupVictim is a cgroup, which may not have been made yet.
type cgroupVictim struct {
	ladder Ladder
	dir    cgroupfs.Dir
}

func newCgroupVictim(w *Watch) victim { return cgroupVictim{w.Ladder, cgroupfs.Dir(w.Cgroup)} }

func (v cgroupVictim) over(int64) bool {
	populated, err := v.dir.Populated()
	return !populated && err == nil
}

// There is nobody left to tell of a failure.

func (v cgroupVictim) steps() Ladder { return v.ladder }
func (v cgroupVictim) request() bool { return v.dir.Request(v.ladder.Signal) == nil }
func (v cgroupVictim) kill()         { _ = v.dir.KillEach() }
func (v cgroupVictim) release()      { _ = v.dir.Remove() }
