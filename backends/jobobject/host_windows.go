package jobobject

import (
	"os"
	"slices"

	"golang.org/x/sys/windows"

	"github.com/goproctree/go-proctree/internal/early/stop"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/winproc"
)

// Enclose takes the place of Start. It puts the host itself in the job, and so all that it starts.
// The host is no member, and such a tree is only listed: a kill would end the host too.
func (b *tree) Enclose(outlives bool) error {
	host, err := winproc.Open(os.Getpid())
	if err != nil {
		return err
	}
	b.root, b.sieve.Root = &winproc.Root{Process: host}, host.Pid
	b.SetFate(stop.Fate{Outlives: outlives})
	if err := b.job.use(host.Join); err != nil {
		return err
	}
	if b.MarkStarted(b.root); !outlives {
		b.watchForSpared()
	}
	return nil
}

// Disown spares the members that list gives, and their descendants. Each gets a further job that
// only tells who those are.
func (b *tree) Disown(list func() []int) {
	const maxRounds = 8 // any may start another before it is in its job
	for range maxRounds {
		if pids := list(); len(pids) == 0 || !b.disown(pids) {
			return
		}
	}
}

// disown reports whether any was new.
func (b *tree) disown(pids []int) (news bool) {
	b.ties.Lock()
	defer b.ties.Unlock()
	c, err := b.list(wait.Ended)
	if err != nil {
		return true
	}
	defer c.close()
	for _, p := range c.members { // oldest first
		if !slices.Contains(pids, p.Pid) && !slices.Contains(pids, p.Entry().Parent) || b.ties.isDisowned(p) {
			continue
		}
		if j := jobFor(p, settings{}); j != nil {
			b.ties.disowned, pids, news = append(b.ties.disowned, j), append(pids, p.Pid), true
		}
	}
	b.tie()
	return news
}

func (t *ties) isDisowned(p *winproc.Process) bool {
	return slices.ContainsFunc(t.disowned, func(j *job) (inside bool) {
		_ = j.use(func(h windows.Handle) (err error) {
			inside, err = p.InJob(h)
			return err
		})
		return inside
	})
}

// anyDisowned also forgets those that have gone.
func (t *ties) anyDisowned() bool {
	t.disowned = slices.DeleteFunc(t.disowned, func(j *job) bool {
		pids, err := j.pids()
		if err != nil || len(pids) > 0 {
			return false
		}
		j.close()
		return true
	})
	return len(t.disowned) > 0
}
