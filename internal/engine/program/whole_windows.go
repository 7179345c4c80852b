package program

import (
	"context"
	"errors"

	"github.com/goproctree/go-proctree/backends/jobobject"
	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/early/stop"
	"github.com/goproctree/go-proctree/internal/winproc"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// An enclosure is a job object's backend, with this process in the place of a root.
type enclosure interface {
	backend.Own
	Enclose(stop.Fate) error
	Keep(names []string)
	SetAside() (isAside func(*winproc.Process) bool, err error)
	Disown(list func() []int)
	OpenMembers(ctx context.Context) ([]*winproc.Process, error)
}

func enclose(d jobobject.Driver, fate stop.Fate) (enclosure, error) {
	b, _, err := d.Open(driver.Config{Foreground: true})
	if err != nil {
		return nil, err
	}
	job := b.(enclosure)
	if err := job.Enclose(fate); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return job, nil
}

// whole is the guarded tree. It needs no token and no helper.
type whole struct {
	token string
	job   enclosure
}

func guard() (*whole, error) {
	job, err := enclose(jobobject.Driver{}, stop.Fate{})
	return &whole{job: job}, err
}

func (w *whole) keep(names []string)              { w.job.Keep(names) }
func (w *whole) disown(_ tags, list func() []int) { w.job.Disown(list) }

// review brings the job's settings up to date at once, as the program may be about to exit.
func (w *whole) review() { w.job.SetFate(stop.Fate{}) }

// tags are not needed here, where a tree's job lists every member.
type tags struct{}

func (tags) begin() {}
func (tags) end()   {}

// Fate is the usual one: Windows ends a dead host's trees at once.
func Fate() stop.Fate { return stop.Fate{} }
