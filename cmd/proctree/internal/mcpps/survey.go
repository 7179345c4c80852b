package mcpps

import (
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/internal/procinfo"
	"github.com/goproctree/go-proctree/proctree"
)

// A state says whether a copy has a host.
type state string

const (
	inUse   state = "in-use"
	orphan  state = "orphan"
	suspect state = "suspect"
)

// A running is one copy of a server: a process and its descendants.
type running struct {
	Pid       int       `json:"pid"`
	State     state     `json:"state"`
	Reason    string    `json:"reason,omitempty"` // why it is only a suspect
	HeldBy    *holder   `json:"held_by,omitempty"`
	Protected bool      `json:"protected"`
	OnDemand  bool      `json:"on_demand"`
	Asleep    bool      `json:"asleep"` // it is on demand, and has no server under it
	Started   time.Time `json:"started,omitzero"`
	Memory    int64     `json:"memory_bytes"`
	Processes []member  `json:"processes"`
	Spared    []member  `json:"spared,omitempty"` // the user's own programs, which are no part of it

	dir      string
	written  []string // its whole command line
	variable func(name string) string
	wrapper  *wrapper // nil unless it is on demand
	like     likeness
	// throughShell is set if a shell stands between it and each of its entries. Such a copy is
	// judged as any other, and at last is offered where another would be an orphan.
	throughShell bool
	offered      bool      // a suspect that "mcp clean" asks about
	matches      []*server // every entry that it is like
	servers      []*server // those of them that it is shown under
	tree         *engine.Attached
}

// A holder is the host of a copy that is in use.
type holder struct {
	Pid  int    `json:"pid"`
	Name string `json:"name"`
}

type member struct {
	Pid    int    `json:"pid"`
	Name   string `json:"name"`
	Memory int64  `json:"memory_bytes"`
}

func asMembers(processes []engine.Process, resident map[int]int64) (members []member) {
	for _, p := range processes {
		members = append(members, member{p.Pid, withoutArguments(p.Name), resident[p.Pid]})
	}
	return members
}

// withoutArguments cuts off those that a process may have put in its name.
func withoutArguments(name string) string {
	name, _, _ = strings.Cut(name, " ")
	return strings.TrimSuffix(name, ":")
}

// list fills in c's processes.
func (c *running) list(resident map[int]int64) error {
	members, err := c.tree.Members()
	c.Processes, c.Spared = asMembers(members, resident), asMembers(c.tree.Spared(), resident)
	return err
}

// weigh counts each process's share of memory, since a sum of resident sizes counts a program once for each copy.
func (c *running) weigh() {
	for _, list := range [][]member{c.Processes, c.Spared} {
		for i, m := range list {
			list[i].Memory = procinfo.MemoryShare(m.Pid, m.Memory)
		}
	}
	_, c.Memory = usage([]*running{c})
}

func (c *running) has(pid int) bool {
	return slices.ContainsFunc(c.Processes, func(m member) bool { return m.Pid == pid })
}

func (c *running) sharesServerWith(other *running) bool {
	return slices.ContainsFunc(c.matches, func(s *server) bool { return slices.Contains(other.matches, s) })
}

// judge decides by the pipes, for a host is whoever holds their other ends. Parents
// prove nothing: pid 1 may be a host, any process may adopt orphans, and a launcher
// may exit while the host behind it lives.
func judge(like likeness, stdin, stdout proctable.Peer) (_ state, reason string) {
	switch {
	case stdin == proctable.PeerOpen, stdin == proctable.PeerClosed && stdout == proctable.PeerOpen:
		return inUse, ""
	case stdin == proctable.NoPeer, stdout == proctable.NoPeer:
		return suspect, "it has no pipes to a host; it may have been started by hand or as a service"
	case stdin != proctable.PeerClosed, stdout != proctable.PeerClosed:
		return suspect, "the system does not say who holds its pipes"
	case like != same:
		return suspect, "its host is gone, but it only resembles this server"
	}
	return orphan, ""
}

// findCopies fills in the servers' copies and returns each once. The caller closes
// their trees.
func findCopies(servers []*server, opts proctree.Options) ([]*running, error) {
	table, err := listProcesses()
	if err != nil {
		return nil, err
	}
	resident := map[int]int64{}
	for _, p := range table {
		resident[p.pid] = p.resident
	}
	found, err := holdAll(table, servers, opts, resident)
	if err != nil {
		return nil, err
	}
	adoptDetached(found, resident)
	markAsleep(found)
	copies := outermost(found)
	findHolders(copies)
	slices.SortFunc(copies, func(a, b *running) int { return a.Started.Compare(b.Started) })
	spared := sparedBy(copies)
	for _, c := range copies {
		if c.State == orphan && spared[c.Pid] {
			c.State, c.Reason = suspect, "its host is gone, but it is part of a program that is spared"
		}
		if c.State == inUse && c.like != same {
			c.State, c.Reason = suspect, "it is in use, but it only resembles this server"
		}
	}
	spareServing(copies)
	for _, c := range copies {
		if c.State == orphan && c.throughShell {
			c.State, c.Reason, c.offered = suspect, "its host is gone, but it was started through a shell, and may be another program", true
		}
		c.weigh()
		c.servers = likeliest(c.candidates(), c.dir)
		for _, s := range c.servers {
			s.Copies = append(s.Copies, c)
		}
	}
	return copies, nil
}

// holdAll holds each process that is like a server. It does so at once, since a pipe
// can be slow to answer.
func holdAll(table []process, servers []*server, opts proctree.Options, resident map[int]int64) ([]*running, error) {
	matchers := newMatchers(servers)
	found, errs := make([]*running, len(table)), make([]error, len(table))
	var holding sync.WaitGroup
	for i, p := range table {
		holding.Go(func() {
			p.words, _ = withoutLaunchers(rewrapped(p.words, p.variable))
			if like, _ := bestMatches(matchers, newCandidate(p)); like != unlike && p.pid != os.Getpid() {
				found[i], errs[i] = hold(p, matchers, opts, resident)
			}
		})
	}
	holding.Wait()
	found = slices.DeleteFunc(found, func(c *running) bool { return c == nil })
	for _, err := range errs {
		if err != nil && !errors.Is(err, os.ErrProcessDone) && !errors.Is(err, os.ErrPermission) {
			closeAll(found)
			return nil, err
		}
	}
	return found, nil
}

func bestMatches(matchers []*matcher, p *candidate) (best likeness, matches []*matcher) {
	for _, m := range matchers {
		switch like := m.likeness(p); {
		case like > best:
			best, matches = like, []*matcher{m}
		case like == best && like != unlike:
			matches = append(matches, m)
		}
	}
	return best, matches
}

// hold attaches to p before it judges, so that what is judged is what a stop would
// reach. It returns nil if p is no copy of this user's after all, as a helper of ours never is.
func hold(p process, matchers []*matcher, opts proctree.Options, resident map[int]int64) (*running, error) {
	tree, err := engine.Attach(p.pid, engine.Options(opts))
	if err != nil {
		return nil, err
	}
	c := &running{Pid: p.pid, Started: tree.Root().Started, dir: p.dir, written: rewrapped(tree.Root().Args, p.variable), variable: p.variable, tree: tree}
	p.words, c.Protected = withoutLaunchers(c.written)
	c.wrapper = onDemandWrapper(c.written)
	c.OnDemand = c.wrapper != nil
	held := newCandidate(p)
	var matches []*matcher
	c.like, matches = bestMatches(matchers, held)
	for _, m := range matches {
		c.matches = append(c.matches, m.server)
	}
	stdin, stdout := peersOf(p.pid)
	c.throughShell = c.like >= likely && !slices.ContainsFunc(matches, func(m *matcher) bool { return !m.isSeenThroughShell(held) })
	if c.throughShell {
		c.State, c.Reason = judge(same, stdin, stdout)
	} else {
		c.State, c.Reason = judge(c.like, stdin, stdout)
	}
	if err := c.list(resident); err != nil || !c.has(c.Pid) || !c.worthShowing(p, stdin) || isStrangers(p.pid) {
		return nil, errors.Join(err, tree.Close())
	}
	return c, nil
}

// worthShowing leaves out what is more probably another program.
func (c *running) worthShowing(p process, stdin proctable.Peer) bool {
	switch {
	case c.like == same:
		return true
	case c.like == unlike, stdin == proctable.NoPeer && (p.ownTitle() != "" || c.throughShell):
		return false
	}
	return c.like == likely || c.OnDemand || stdin == proctable.PeerClosed || stdin == proctable.NoPeer
}

// outermost drops each copy that is part of another copy of its server, as node is
// of npx. A copy in use inside an orphan protects that orphan, which may have opened
// an editor. The server that "mcp run" itself relays for does not count.
func outermost(found []*running) (copies []*running) {
	around := map[int][]*running{}
	for _, c := range found {
		for _, m := range c.Processes {
			if m.Pid != c.Pid {
				around[m.Pid] = append(around[m.Pid], c)
			}
		}
	}
	for _, inner := range found {
		isPart := false
		for _, outer := range around[inner.Pid] {
			sameServer := inner.sharesServerWith(outer)
			switch {
			case sameServer && inner.like == likely && outer.like >= likely: // a worker, with a title or a script like its server's
				isPart = true
			case outer.State == orphan && inner.State == inUse && (!sameServer || !outer.Protected):
				outer.State, outer.Reason = suspect, "its host is gone, but a server that is in use runs inside it"
			case sameServer && (outer.Protected || outer.State != suspect || inner.State == suspect):
				isPart = true
			}
		}
		if isPart {
			_ = inner.tree.Close() // it has signalled nothing
		} else {
			copies = append(copies, inner)
		}
	}
	return copies
}

// sparedBy returns the programs that the copies spare, and their descendants. One of
// them may be a copy too, as node is under npx with --keep node.
func sparedBy(copies []*running) map[int]bool {
	var mu sync.Mutex
	var listing sync.WaitGroup // at once, to share the scans
	spared := map[int]bool{}
	for _, c := range copies {
		for _, program := range c.Spared {
			listing.Go(func() {
				tree, err := proctree.Attach(program.Pid, proctree.Options{KeepNothing: true})
				if err != nil {
					return // it has exited
				}
				defer tree.Close()
				members, _ := tree.Members() // the table was read a moment ago
				mu.Lock()
				defer mu.Unlock()
				for _, m := range members {
					spared[m.Pid] = true
				}
			})
		}
	}
	listing.Wait()
	return spared
}

func closeAll(copies []*running) {
	for _, c := range copies {
		_ = c.tree.Close() // any stop has reported already
	}
}
