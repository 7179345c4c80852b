//go:build unix

package helper

import (
	"errors"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/early/cleanup"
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

// The host's messages about a tree begin with their kind and the tree's number, which it never
// gives to another.
const (
	kindWatch = iota + 1
	kindForget
	kindEnd
)

// heading reads that beginning. The kind of a frame that is too short is 0.
func heading(frame []byte) (kind, tree int) {
	c := codec{data: frame, decoding: true}
	number(&c, &kind)
	if number(&c, &tree); c.failed {
		return 0, 0
	}
	return kind, tree
}

func headed(c *codec, kind int, tree *int) {
	number(c, &kind)
	number(c, tree)
}

// Watch tells a helper where a tree is, and how to end it. It replaces the last one.
type Watch struct {
	Tree             int
	Policy           Policy
	Fate             stop.Fate
	members.Progress // of the host's own request

	Cgroup string // if set, only Home and Root are set below
	Home   string // the host's cgroup, where spared programs go

	Token     string
	Stamp     proctable.Stamp
	Job       int // as [members.Job.Unshared] gives it
	Root      proctable.ID
	Members   []proctable.ID
	Ancestors []members.Ancestor
	Program   members.Program // zero unless the tree is all that the host starts

	// RootReaped says that the root's number may since have gone to a stranger.
	RootReaped bool
}

func (w *Watch) fields(c *codec) {
	headed(c, kindWatch, &w.Tree)
	w.Policy.fields(c)
	flag(c, &w.Fate.Outlives)
	flag(c, &w.Fate.SurvivesExec)
	number(c, &w.Fate.Allowed)
	number(c, &w.Fate.Working)
	number(c, &w.Fate.Interrupted)
	flag(c, &w.Fate.OnTerminal)
	number(c, &w.Fate.Job)
	flag(c, &w.Begun)
	list(c, &w.Unasked, processID)
	text(c, &w.Cgroup)
	text(c, &w.Home)
	text(c, &w.Token)
	number(c, &w.Stamp)
	number(c, &w.Job)
	processID(c, &w.Root)
	list(c, &w.Members, processID)
	list(c, &w.Ancestors, ancestor)
	processID(c, &w.Program.Host)
	processID(c, &w.Program.Since)
	list(c, &w.Program.Disowned, processID)
	list(c, &w.Program.Stamps, func(c *codec, s *members.Stamps) {
		number(c, &s.First)
		number(c, &s.Last)
	})
	flag(c, &w.RootReaped)
}

// A Policy is the part of a Watch that comes from the tree's options.
type Policy struct {
	Linger      time.Duration
	Request     members.Policy
	DeathSignal syscall.Signal // the root's Pdeathsig
	Keep        known.Keep
}

func (p *Policy) fields(c *codec) {
	number(c, &p.Linger)
	number(c, &p.Request.Signal)
	number(c, &p.Request.Grace)
	flag(c, &p.Request.RootFirst)
	number(c, &p.DeathSignal)
	list(c, &p.Keep.Names, text)
	flag(c, &p.Keep.Nothing)
	number(c, &p.Keep.Root)
}

// Launched answers a request to start a program.
type Launched struct {
	Root     proctable.ID
	Errno    syscall.Errno // why there is no root
	Declined bool          // the fault is the helper's, not the command's
}

func (l *Launched) fields(c *codec) {
	processID(c, &l.Root)
	number(c, &l.Errno)
	flag(c, &l.Declined)
}

func errnoOf(err error) syscall.Errno {
	errno, ok := errors.AsType[syscall.Errno](err)
	if !ok && err != nil {
		return syscall.EINVAL
	}
	return errno
}

// Forget undoes Watch and End. A helper that has only one tree is killed instead.
type Forget struct{ Tree int }

func (f *Forget) fields(c *codec) { headed(c, kindForget, &f.Tree) }

// End has a helper act as if the host had died, but on this ladder.
type End struct {
	Tree int
	stop.Ladder
	Remove bool           // its cgroup too
	Ending cleanup.Ending // tells a cleaner how the tree has ended
}

func (e *End) fields(c *codec) {
	headed(c, kindEnd, &e.Tree)
	number(c, &e.Wait)
	number(c, &e.Grace)
	flag(c, &e.Remove)
	number(c, &e.Ending)
}

// Ended is the guard's answer to End, once the tree is empty.
type Ended struct {
	Tree    int
	Removed bool
}

func (e *Ended) fields(c *codec) {
	number(c, &e.Tree)
	flag(c, &e.Removed)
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
