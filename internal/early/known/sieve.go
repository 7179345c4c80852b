package known

import (
	"slices"
	"sync"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// Keep says which programs a tree spares. The zero value spares the user's own.
type Keep struct {
	Names   []string // these too
	Nothing bool
	Root    int // the root's pid: it is never spared, since it was asked for
}

// LeaderName is the name of the helper that may stand above a root on a terminal. Its child is
// then the one that was asked for.
const LeaderName = "proctree-leader"

// A System reads processes. What it cannot read is empty.
type System interface {
	Lookup(pid int) (proctable.Entry, error)
	Arguments(pid int) []string
	Variable(pid int, name string) string
}

// A pipeSystem is a System that shows pipes.
type pipeSystem interface {
	Input(pid int) proctable.PipeID
	Outputs(pid int) []proctable.Output
}

// A Sieve takes the spared processes out of a tree. A process is spared if it is a program
// that Keep covers, or was started by one: it is or was the child of a spared process, is in
// the session of one, has its signature or is its proxy. Set Keep first; the methods are
// then safe for concurrent use.
//
// A daemon that has left a spared program's session, and shows no signature, is the
// tree's unless it was seen with its parent. TMUX_TMPDIR and SCREENDIR do not make a
// server the tree's, since users set them for their own too.
type Sieve struct {
	Keep

	mu     sync.Mutex
	spared map[int]spared // by pid
}

type spared struct {
	proctable.Entry
	program *personal // nil if it is spared for its descent
}

// kept is the program that Keep.Names stand for.
var kept personal

// Sift divides members, which may be only a part of the tree.
func (s *Sieve) Sift(system System, members []proctable.Entry) (own, others []proctable.Entry) {
	if s.Nothing {
		return members, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for pid, was := range s.spared {
		if now, err := system.Lookup(pid); proctable.Gone(err) || err == nil && (now.ID != was.ID || now.Dead) {
			delete(s.spared, pid)
		}
	}
	for _, e := range members {
		s.judge(system, e)
	}
	if len(s.spared) == 0 {
		return members, nil
	}
	s.spareDescendants(system, members)
	for _, e := range members {
		if s.has(e.Pid) {
			others = append(others, e)
		} else {
			own = append(own, e)
		}
	}
	return own, others
}

// SetNames replaces Names in a Sieve that is in use.
func (s *Sieve) SetNames(names []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Names = names
}

// Programs returns the spared programs that the last Sift knew of, without what they started.
func (s *Sieve) Programs() (pids []int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for pid, p := range s.spared {
		if p.program != nil && !s.has(p.Parent) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// Sparing reports whether the last Sift knew of any spared process.
func (s *Sieve) Sparing() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.spared) > 0
}

// Spares reports whether the last Sift spared pid.
func (s *Sieve) Spares(pid int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.has(pid)
}

func (s *Sieve) has(pid int) bool { return s.spared[pid].Pid != 0 }

func (s *Sieve) add(e proctable.Entry, program *personal) {
	if s.spared == nil {
		s.spared = map[int]spared{}
	}
	s.spared[e.Pid] = spared{e, program}
}

// judge decides whether e is a spared program. That can change, by an exec or a new title.
func (s *Sieve) judge(system System, e proctable.Entry) {
	wasProgram := s.spared[e.Pid].program != nil
	if e.Pid == s.Root || e.Dead || !wasProgram && (s.has(e.Pid) || !s.mayCover(e.Name)) {
		return
	}
	p := Process{e.Name, system.Arguments(e.Pid)}
	if len(p.Args) == 0 { // it is exiting, or in the middle of an exec
		return
	}
	if now, _ := system.Lookup(e.Pid); now.Name != "" && now.Name != e.Name { // the arguments are another program's
		return
	}
	program := s.programOf(system, e, p)
	if program != nil && !s.standsForRoot(system, e, p) {
		s.add(e, program)
	} else {
		delete(s.spared, e.Pid)
	}
}

// standsForRoot reports whether e is the child of a terminal's leader, or a copy that the root
// has just forked.
func (s *Sieve) standsForRoot(system System, e proctable.Entry, p Process) bool {
	if e.Parent != s.Root {
		return false
	}
	root := system.Arguments(s.Root)
	return slices.Equal(p.Args, root) || slices.Equal(root, []string{LeaderName})
}

// mayCover saves reading the command line of most members.
func (s *Sieve) mayCover(name string) bool {
	return len(s.Names) > 0 || isInterpreter(name) ||
		slices.ContainsFunc(personalPrograms, func(p personal) bool { return hasName(name, p.names) })
}

func (s *Sieve) programOf(system System, e proctable.Entry, p Process) *personal {
	if p.isCalled(s.Names) {
		return &kept
	}
	for i, row := range personalPrograms {
		if p.isCalled(row.names) && (!row.daemon || e.Session == e.Pid) && row.shared(p) &&
			(row.privateIf == "" || system.Variable(e.Pid, row.privateIf) == "") {
			return &personalPrograms[i]
		}
	}
	return nil
}

func (s *Sieve) spareDescendants(system System, members []proctable.Entry) {
	var queue, programs []spared
	for _, p := range s.spared {
		if queue = append(queue, p); p.program != nil {
			programs = append(programs, p)
		}
	}
	below := map[int][]proctable.Entry{} // by parent, and by session
	for _, e := range members {
		switch {
		case s.has(e.Pid), e.Pid == s.Root:
		case hasName(e.Name, companions), slices.ContainsFunc(programs, func(p spared) bool { return p.claims(system, e) }):
			s.add(e, nil)
			queue = append(queue, spared{Entry: e})
		default:
			below[e.Parent], below[e.Session] = append(below[e.Parent], e), append(below[e.Session], e)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, e := range below[queue[0].Pid] {
			// One that is older had an earlier owner of the pid above it.
			if !s.has(e.Pid) && (e.Start >= queue[0].Start || e.Hidden()) {
				s.add(e, nil)
				queue = append(queue, spared{Entry: e})
			}
		}
	}
}

// claims reports whether e belongs to the program p, although it is not below it.
func (p spared) claims(system System, e proctable.Entry) bool {
	if pipes, ok := system.(pipeSystem); ok && p.program.proxied {
		input := pipes.Input(e.Pid)
		return input != "" && slices.Contains(pipes.Outputs(p.Pid), proctable.Output{Pipe: input})
	}
	return p.program.signature != "" && signs(system.Variable(e.Pid, p.program.signature), p.Pid)
}
