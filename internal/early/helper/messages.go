//go:build unix

package helper

import (
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/early/known"
	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/stop"
)

// Hello is the first message of a helper, to say that it is running.
type Hello struct {
	Declined bool // it has privileges of its own, and exits
}

func (h *Hello) fields(c *codec) { flag(c, &h.Declined) }

// Ladder is how a helper ends a tree whose host has died.
type Ladder struct {
	Linger time.Duration // before the request
	members.Policy
	DeathSignal syscall.Signal // the root's Pdeathsig
	Keep        known.Keep
}

func (l *Ladder) fields(c *codec) {
	number(c, &l.Linger)
	number(c, &l.Signal)
	number(c, &l.Grace)
	flag(c, &l.RootFirst)
	number(c, &l.DeathSignal)
	list(c, &l.Keep.Names, text)
	flag(c, &l.Keep.Nothing)
	number(c, &l.Keep.Root)
}

// An Action is what a living host has a helper do with a tree. Each takes over
// from those before it.
type Action int

// The actions.
const (
	Hold    Action = iota // nothing, until the host dies
	Await                 // wait until it is empty
	Ask                   // ask it to exit, and wait
	Kill                  // kill it
	Dispose               // kill it, and remove its cgroup
)

// An Order tells a helper how far the host has come in ending a tree, what to do
// for it now, and what at its end.
type Order struct {
	Action Action
	members.Progress
	Fate stop.Fate
}

func (o *Order) fields(c *codec) {
	number(c, &o.Action)
	flag(c, &o.Begun)
	list(c, &o.Unasked, processID)
	flag(c, &o.Fate.Outlives)
	flag(c, &o.Fate.SurvivesExec)
	number(c, &o.Fate.Allowed)
	number(c, &o.Fate.Working)
	number(c, &o.Fate.Interrupted)
	flag(c, &o.Fate.OnTerminal)
}

// Done is the guard's answer to an Action, once the tree is empty.
type Done struct{ Ticket int }

func (d *Done) fields(c *codec) { number(c, &d.Ticket) }

// Watch tells the guard of a tree. It replaces what was said under the same
// Slot, so a Watch with nothing else forgets the tree.
type Watch struct {
	Slot int // small, and reused
	Order
	Ticket int // for the answer to Action
	Ladder

	Cgroup string // if set, only Home and Root are set below
	Home   string // the host's cgroup, where spared programs go

	Token     string
	Stamp     proctable.Stamp
	Root      proctable.ID
	Members   []proctable.ID
	Ancestors []members.Ancestor

	// RootReaped says that the root's number may since have gone to a stranger.
	RootReaped bool
}

func (w *Watch) fields(c *codec) {
	number(c, &w.Slot) // this and Action come first, for the guard to read by themselves
	w.Order.fields(c)
	number(c, &w.Ticket)
	w.Ladder.fields(c)
	text(c, &w.Cgroup)
	text(c, &w.Home)
	text(c, &w.Token)
	number(c, &w.Stamp)
	processID(c, &w.Root)
	list(c, &w.Members, processID)
	list(c, &w.Ancestors, ancestor)
	flag(c, &w.RootReaped)
}

func ancestor(c *codec, a *members.Ancestor) {
	number(c, &a.Start)
	number(c, &a.Version)
}

func credential(c *codec, field **syscall.Credential) {
	present := *field != nil
	if flag(c, &present); !present {
		return
	}
	if c.decoding {
		*field = new(syscall.Credential)
	}
	user := *field
	number(c, &user.Uid)
	number(c, &user.Gid)
	list(c, &user.Groups, number[uint32])
	flag(c, &user.NoSetGroups)
}

func processID(c *codec, id *proctable.ID) {
	number(c, &id.Pid)
	number(c, &id.Start)
}
