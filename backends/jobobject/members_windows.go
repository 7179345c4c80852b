package jobobject

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/windows"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/winproc"
	"github.com/goproctree/go-proctree/internal/winproc/wintrack"
)

// recheck is how often a wait looks again when no handle can tell it.
const recheck = 20 * time.Millisecond

// A listing is the living processes of a job at one moment, without the spared.
type listing struct {
	members  []*winproc.Process // oldest first
	consoles []*winproc.Process // console hosts: Windows's own, and not reported
	barred   []int              // members that the host cannot open
	why      error              // the reasons for barred
}

func (c *listing) hasMembers() bool { return len(c.members)+len(c.barred) > 0 }

func (c *listing) pids() []int {
	pids := slices.Clone(c.barred)
	for _, p := range c.members {
		pids = append(pids, p.Pid)
	}
	return pids
}

func (c *listing) close() { closeAll(slices.Concat(c.members, c.consoles)) }

func closeAll(processes []*winproc.Process) {
	for _, p := range processes {
		p.Close()
	}
}

// drop closes the unwanted processes, and returns the rest.
func drop(processes []*winproc.Process, unwanted func(*winproc.Process) bool) []*winproc.Process {
	return slices.DeleteFunc(processes, func(p *winproc.Process) bool {
		if !unwanted(p) {
			return false
		}
		p.Close()
		return true
	})
}

// sift takes out the spared, and sorts the rest.
func (c *listing) sift(sieve *winproc.Sieve) {
	entries, born := make([]winproc.Entry, len(c.members)), map[int]int64{}
	for i, p := range c.members {
		entries[i] = p.Entry()
		born[p.Pid] = entries[i].Created
	}
	spared := sieve.Spare(entries)
	c.members = drop(c.members, func(p *winproc.Process) bool { return spared[p.Pid] })
	slices.SortStableFunc(c.members, func(p, q *winproc.Process) int { return cmp.Compare(born[p.Pid], born[q.Pid]) })
}

// wait returns nil once the members that were counted have exited, or when it
// is time to count again.
func (c *listing) wait(ctx context.Context) error {
	for _, p := range c.members {
		if err := p.Wait(ctx); err != nil {
			return err
		}
	}
	if len(c.barred) == 0 {
		return nil
	}
	return wait.Sleep(ctx, recheck)
}

// list opens the job's processes. The caller closes the result.
func (b *tree) list(ctx context.Context) (*listing, error) {
	const fewestRounds = 3 // what an empty job can need to show that it is
	var before []int
	for round := 1; ; round++ {
		pids, err := b.job.pids()
		if err != nil {
			return nil, err
		}
		c := new(listing)
		for _, pid := range pids {
			if pid != os.Getpid() { // see Enclose
				b.count(c, pid)
			}
		}
		c.sift(b.sieve)
		// One that exited since the listing may have left a child, so only a
		// listing that holds nothing new shows that there are no members.
		if c.hasMembers() {
			return c, nil
		}
		if slices.Equal(pids, before) {
			b.countDying(c, pids)
			return c, nil
		}
		c.close()
		if round >= fewestRounds && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		before = pids
	}
}

func (b *tree) count(c *listing, pid int) {
	switch p, err := b.openMember(pid); {
	case err == nil:
		b.add(c, p)
	case !errors.Is(err, os.ErrProcessDone) && !errors.Is(err, os.ErrClosed):
		c.barred, c.why = append(c.barred, pid), errors.Join(c.why, err)
	}
}

func (b *tree) add(c *listing, p *winproc.Process) {
	if b.Started() && p.Pid != b.root.Pid && p.IsConsoleHost() {
		c.consoles = append(c.consoles, p)
	} else {
		c.members = append(c.members, p)
	}
}

// countDying adds the members that a terminated job no longer lists, although
// they still hold their files. Only the system's table shows them. They are
// doomed, so a failure here costs nothing but the wait.
func (b *tree) countDying(c *listing, listed []int) {
	if !b.Started() || !b.job.terminated.Load() || b.allDead.Load() {
		return
	}
	first, err := b.root.ID()
	if err != nil {
		return
	}
	entries, _ := winproc.Snapshot()
	for _, e := range entries {
		if e.Created < first.Created || slices.Contains(listed, e.Pid) {
			continue
		}
		if p, err := b.openMember(e.Pid); err == nil {
			b.add(c, p)
		}
	}
	b.allDead.Store(len(c.members)+len(c.consoles) == 0)
}

// openMember returns [os.ErrProcessDone] if the listed process has exited, even
// if a stranger has its id by now.
func (b *tree) openMember(pid int) (*winproc.Process, error) {
	p, err := winproc.Open(pid)
	if err != nil {
		return nil, err
	}
	err = b.job.use(func(job windows.Handle) error {
		inside, err := p.InJob(job)
		if err == nil && (!inside || !p.Alive()) {
			return os.ErrProcessDone
		}
		return err
	})
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Members implements [driver.Lister].
func (b *tree) Members() ([]int, error) {
	ctx, cancel := context.WithTimeout(context.Background(), backend.CloseLimit)
	defer cancel()
	c, err := b.list(ctx)
	if err != nil {
		return nil, err
	}
	defer c.close()
	tracked, err := b.outside().Members(ctx)
	pids := append(c.pids(), wintrack.Pids(tracked)...)
	slices.Sort(pids)
	return slices.Compact(pids), err
}

// Spared implements [driver.Sparer].
func (b *tree) Spared() []int { return b.sieve.Programs() }

// WaitEmpty implements [driver.EmptyWaiter]. It waits on the members' handles,
// because Windows does not promise to deliver a job's notices, and may take a
// process off the job's list before its files are closed.
func (b *tree) WaitEmpty(ctx context.Context) error {
	for {
		c, err := b.list(ctx)
		if err != nil {
			return err
		}
		empty := !c.hasMembers()
		err = c.wait(ctx)
		c.close()
		if err != nil {
			return err
		}
		if empty {
			return b.outside().WaitEmpty(ctx)
		}
	}
}

// Kill implements [driver.Backend].
func (b *tree) Kill(ctx context.Context) error {
	if b.Released() {
		return nil
	}
	b.MarkKilling()
	b.outside().Survey() // while parents live to show their children
	return errors.Join(b.killJob(ctx), b.outside().Kill(ctx))
}

// killOnce kills the members that are alive now. It waits for them only if it has
// to kill them one by one.
func (b *tree) killOnce() error {
	ctx, cancel := context.WithTimeout(context.Background(), backend.CloseLimit)
	defer cancel()
	b.outside().Survey()
	if c, err := b.list(ctx); err == nil { // for the sieve
		c.close()
	}
	if b.sieve.Sparing() {
		return errors.Join(b.killJob(ctx), b.outside().KillOnce(ctx))
	}
	return errors.Join(b.job.terminate(), b.outside().KillOnce(ctx))
}

// killJob kills until the job has no members. What one starts meanwhile is born in the
// job, so the next listing has it.
func (b *tree) killJob(ctx context.Context) error {
	for {
		c, err := b.list(ctx) // first, so that the dying can be waited for
		if err != nil {
			return errors.Join(err, b.killCounted(new(listing)))
		}
		err = b.killCounted(c)
		empty := !c.hasMembers()
		if err == nil {
			err = c.wait(ctx)
		}
		c.close()
		if empty || err != nil {
			return err
		}
	}
}

// killCounted ends the whole job, and makes members of c's console hosts, which die too.
//
// If a process is spared it ends only c's members, the oldest first so that no parent sees
// a child die. The spared may use any console, whose host exits after its last user.
func (b *tree) killCounted(c *listing) error {
	if !b.sieve.Sparing() {
		c.members, c.consoles = append(c.members, c.consoles...), nil
		return b.job.terminate()
	}
	failed := c.why
	for _, p := range c.members {
		failed = errors.Join(failed, winproc.UnlessDone(p.Kill()))
	}
	return failed
}

// Suspend implements [driver.Suspender].
func (b *tree) Suspend(ctx context.Context) error {
	return b.suspension.Suspend(ctx, func() ([]*winproc.Process, error) { return b.OpenMembers(ctx) })
}

// OpenMembers may give a process twice. The caller closes them, also after an error.
func (b *tree) OpenMembers(ctx context.Context) ([]*winproc.Process, error) {
	c, err := b.list(ctx)
	if err != nil {
		return nil, err
	}
	defer c.close()
	tracked, err := b.outside().Open(ctx)
	members := slices.Concat(tracked, c.members)
	c.members = nil
	return members, errors.Join(c.why, err)
}

// Resume implements [driver.Suspender].
func (b *tree) Resume() error { return b.suspension.Resume() }
