package jobobject

import (
	"context"
	"os"
	"slices"

	"golang.org/x/sys/windows"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/early/known"
	"github.com/goproctree/go-proctree/internal/early/stop"
	"github.com/goproctree/go-proctree/internal/winproc"
)

// Enclose takes the place of Start. It puts the host itself in the job, and so all that it starts.
// The host is no member, and such a tree is only listed: a kill would end the host too.
func (b *tree) Enclose(fate stop.Fate) error {
	host, err := winproc.Open(os.Getpid())
	if err != nil {
		return err
	}
	b.root, b.sieve.Root = &winproc.Root{Process: host}, host.Pid
	b.SetFate(fate)
	if err := b.job.use(host.Join); err != nil {
		return err
	}
	if b.MarkStarted(b.root); !fate.Outlives {
		b.watchForSpared()
	}
	return nil
}

// Keep replaces the names of the programs that are spared.
func (b *tree) Keep(names []string) {
	b.sieve.SetNames(winproc.NewSieve(known.Keep{Names: names}).Names)
}

// Disown spares the members that list gives, and their descendants.
func (b *tree) Disown(list func() []int) {
	var before []int
	for range maxAsideRounds {
		pids := list()
		if slices.Equal(pids, before) {
			return
		}
		_, _ = b.setAside(func(pid int) bool { return slices.Contains(pids, pid) }) // only a closed job cannot be listed
		before = pids
	}
}

// SetAside returns a test for those who are members now, and for their descendants.
func (b *tree) SetAside() (isAside func(*winproc.Process) bool, err error) {
	for round, news := 0, true; news && round < maxAsideRounds; round++ {
		news, err = b.setAside(func(int) bool { return true })
	}
	b.ties.Lock()
	defer b.ties.Unlock()
	return slices.Clone(b.ties.aside).holds, err
}

// maxAsideRounds bounds the pursuit of members that start others before they are in their jobs.
const maxAsideRounds = 8

// setAside gives each chosen member a further job, which only tells who descends from it. It
// reports whether any was new.
func (b *tree) setAside(chosen func(pid int) bool) (news bool, err error) {
	b.ties.Lock()
	defer b.ties.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), backend.CloseLimit)
	defer cancel()
	c, err := b.list(ctx)
	if err != nil {
		return false, err
	}
	defer c.close()
	idle := b.settings
	idle.limits.BasicLimitInformation.LimitFlags &^= windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	for _, p := range c.members {
		if !chosen(p.Pid) || b.ties.aside.holds(p) {
			continue
		}
		if j := jobFor(p, idle); j != nil {
			b.ties.aside, news = append(b.ties.aside, j), true
		}
	}
	b.tie()
	return news, nil
}

// asideJobs hold the processes that have been set aside.
type asideJobs []*job

func (all asideJobs) holds(p *winproc.Process) bool {
	return slices.ContainsFunc(all, func(j *job) (inside bool) {
		_ = j.use(func(h windows.Handle) (err error) {
			inside, err = p.InJob(h)
			return err
		})
		return inside
	})
}

// occupied closes the empty ones, and returns the others.
func (all asideJobs) occupied() asideJobs {
	return slices.DeleteFunc(all, func(j *job) bool {
		pids, err := j.pids()
		if err != nil || len(pids) > 0 {
			return false
		}
		j.close()
		return true
	})
}
