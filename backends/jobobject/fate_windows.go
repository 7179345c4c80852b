package jobobject

import (
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/windows"

	"github.com/goproctree/go-proctree/internal/early/stop"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/winproc"
)

// None of our code runs at the host's death. Windows then ends each job that is set to be
// killed on close, so the settings must be right beforehand:
//
//   - As a rule, the tree's job is set so.
//   - While it holds a spared process it is not, and each member has a second job that is. One
//     for all would not nest under the members' own jobs, and would catch the next spared program.
//   - If the tree is to outlive the host, none is.

const (
	// lookInterval is how often the job's list is read for changes. Windows may lose a job's notices.
	lookInterval = 250 * time.Millisecond

	// looksPerChange allows for a new process that cannot be recognised yet.
	looksPerChange = 4
)

// ties are what ends a tree with its host. The lock keeps a look from undoing Release or Close.
type ties struct {
	sync.Mutex
	outlives bool
	jobs     map[winproc.ID]*job // by member
	aside    asideJobs           // their processes are spared too
	timer    *time.Timer         // of the next look, or nil
}

// SetFate implements [backend.Own]. A dead host's tree is ended at once, or not at all.
func (b *tree) SetFate(f stop.Fate) {
	b.ties.Lock()
	defer b.ties.Unlock()
	b.ties.outlives = f.Outlives
	if !b.Released() {
		b.tie()
	}
}

// watchForSpared keeps the ties right until the tree is released or closed.
func (b *tree) watchForSpared() {
	b.ties.Lock()
	defer b.ties.Unlock()
	known, looks := []int{b.root.Pid}, 0
	b.ties.timer = time.AfterFunc(lookInterval, func() {
		b.ties.Lock()
		defer b.ties.Unlock()
		if !b.Live() {
			return
		}
		if pids, _ := b.job.pids(); !slices.Equal(pids, known) {
			known, looks = pids, looksPerChange
		}
		if looks > 0 {
			looks--
			b.tie()
		}
		b.ties.timer.Reset(lookInterval)
	})
}

// tie brings the settings up to date. The caller holds the lock.
func (b *tree) tie() {
	c, err := b.list(wait.Ended)
	if err == nil {
		defer c.close()
		c.members = drop(c.members, b.ties.aside.holds)
	}
	b.ties.aside = b.ties.aside.occupied()
	limits, sparing := b.settings.limits, len(b.ties.aside) > 0 || b.sieve.Sparing()
	if sparing || b.ties.outlives {
		limits.BasicLimitInformation.LimitFlags &^= windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	}
	_ = set(b.job, windows.JobObjectExtendedLimitInformation, limits) // fails only once the job is closed
	switch {
	case !sparing || b.ties.outlives:
		b.ties.holdOnly(nil)
	case err == nil: // otherwise the list keeps changing, and so is read again
		b.ties.holdOnly(c.members)
	}
}

// holdOnly gives each of members a job of its own, and lets go of all other processes.
func (t *ties) holdOnly(members []*winproc.Process) {
	before := t.jobs
	t.jobs = map[winproc.ID]*job{}
	for _, p := range members {
		id, _ := p.ID()
		if j := before[id]; j != nil {
			t.jobs[id] = j
			delete(before, id)
		} else if j := jobFor(p, single(windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)); j != nil {
			t.jobs[id] = j
		}
	}
	for _, j := range before {
		_ = j.apply(single(0)) // it is open
		j.close()
	}
}

// jobFor returns a new job that holds p, or nil if p may not be put in one.
func jobFor(p *winproc.Process, s settings) *job {
	j, err := newJob()
	if err != nil {
		return nil
	}
	if j.apply(s) != nil || j.use(p.Join) != nil {
		j.close()
		return nil
	}
	return j
}

// single returns the settings of a job for one process. Its children break away, but only
// as far as the tree's job, which forbids that.
func single(flags uint32) (s settings) {
	s.limits.BasicLimitInformation.LimitFlags = flags | windows.JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK
	return s
}

// close ends the members that are still tied.
func (t *ties) close() {
	if t.timer != nil {
		t.timer.Stop()
	}
	for _, j := range t.jobs {
		j.close()
	}
	t.jobs = nil
}
