//go:build unix

package helper

import (
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// Hello is the first message of a helper, to say that it is running.
type Hello struct{}

func (*Hello) fields(*codec) {}

// Ladder is how a helper ends a tree. Sent to a reaper by itself, it means now.
type Ladder struct {
	Signal syscall.Signal
	Grace  int64 // nanoseconds
}

func (l *Ladder) fields(c *codec) {
	number(c, &l.Signal)
	number(c, &l.Grace)
}

// Watch tells the guard of a tree. It replaces what was said under the same
// Slot, so a Watch with nothing else forgets the tree.
type Watch struct {
	Slot int // small, and reused
	Ladder

	Cgroup string // if set, the fields below are not

	Token   string
	Root    proctable.ID
	Members []proctable.ID

	// RootReaped says that the root's number may since have gone to a stranger.
	RootReaped bool
}

func (w *Watch) fields(c *codec) {
	number(c, &w.Slot) // first, for the guard to read by itself
	w.Ladder.fields(c)
	text(c, &w.Cgroup)
	text(c, &w.Token)
	processID(c, &w.Root)
	list(c, &w.Members, processID)
	flag(c, &w.RootReaped)
}

func processID(c *codec, id *proctable.ID) {
	number(c, &id.Pid)
	number(c, &id.Start)
}
