package winproc

import (
	"errors"
	"os"
	"strings"

	"github.com/goproctree/go-proctree/internal/early/known"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/environ"
)

// A Sieve is a [known.Sieve] for Windows's processes.
type Sieve struct{ known.Sieve }

// NewSieve returns the sieve of a tree. Set its Root before the first use.
func NewSieve(keep known.Keep) *Sieve {
	s := &Sieve{known.Sieve{Keep: known.Keep{Nothing: keep.Nothing}}}
	for _, name := range keep.Names {
		s.Names = append(s.Names, name, strings.ToLower(name)) // package known folds only ASCII
	}
	return s
}

// Spare returns the pids of those members that are spared.
func (s *Sieve) Spare(members []Entry) map[int]bool {
	entries := make([]proctable.Entry, len(members))
	for i, e := range members {
		entries[i] = proctable.Entry{ID: portable(e.ID), Parent: e.Parent, Name: strings.ToLower(e.Name)}
	}
	_, others := s.Sift(system{}, entries)
	spared := make(map[int]bool, len(others))
	for _, e := range others {
		spared[e.Pid] = true
	}
	return spared
}

func portable(id ID) proctable.ID { return proctable.ID{Pid: id.Pid, Start: id.Created} }

// system implements [known.System].
type system struct{}

func (system) Lookup(pid int) (proctable.Entry, error) {
	p, err := Open(pid)
	if err != nil {
		return proctable.Entry{Dead: errors.Is(err, os.ErrProcessDone)}, UnlessDone(err)
	}
	defer p.Close()
	id, err := p.ID()
	return proctable.Entry{ID: portable(id), Dead: !p.Alive()}, err
}

func (system) Arguments(pid int) []string { return Arguments(pid) }

func (s system) Variable(pid int, name string) string {
	e, _ := s.Lookup(pid)
	env, _ := Environ(ID{Pid: pid, Created: e.Start})
	value, _ := environ.Get(env, name)
	return value
}
