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
	Enclose(outlives bool) error
	Disown(list func() []int)
	OpenMembers(ctx context.Context) ([]*winproc.Process, error)
}

func enclose(outlives bool) (enclosure, error) {
	b, _, err := jobobject.Driver{}.Open(driver.Config{Foreground: true})
	if err != nil {
		return nil, err
	}
	job := b.(enclosure)
	if err := job.Enclose(outlives); err != nil {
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
	job, err := enclose(false)
	return &whole{job: job}, err
}

func (*whole) attend(bool)                {}
func (w *whole) disown(list func() []int) { w.job.Disown(list) }

// Fate is the usual one: Windows ends a dead host's trees at once.
func Fate() stop.Fate { return stop.Fate{} }
