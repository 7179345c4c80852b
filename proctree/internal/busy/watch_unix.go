//go:build darwin || freebsd || linux || netbsd || openbsd

package busy

import (
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/ports"
)

const (
	// stillness is how long a filter that has read all its input may show no sign of life.
	stillness = 5 * time.Second

	// lastBite is how long one whose input does not end gets for the last that it read.
	lastBite = time.Second
)

// A Watch follows the leftovers of one tree.
type Watch struct {
	stdin   proctable.PipeID // the tree's, which it did not feed
	readers map[proctable.ID]reader
}

// A reader is a leftover whose stdin is a pipe, as it was at the last look.
type reader struct {
	unread  int
	effort  int64     // of it and its descendants
	moved   time.Time // when either last changed
	backlog time.Time // when it last had input to read
	growing bool      // a leftover has been seen to feed it
}

// New returns the watch of a tree that is about to start with the given stdin.
func New(stdin *os.File) (w Watch) {
	if stdin.Name() == os.DevNull {
		return w
	}
	if conn, err := stdin.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { w.stdin = proctable.PipeAt(os.Getpid(), int(fd)) })
	}
	return w
}

// Working looks at the leftovers again, and returns those that are working.
func (w *Watch) Working(pids []int) (working []int) {
	var leftovers look
	before, now := w.readers, time.Now()
	w.readers = map[proctable.ID]reader{}
	for _, pid := range pids {
		pipe := proctable.PipeAt(pid, 0)
		if pipe == "" || pipe == w.stdin {
			continue
		}
		input, isPipe := proctable.FlowAt(pid, 0)
		output, _ := proctable.FlowAt(pid, 1)
		e, err := proctable.System.Lookup(pid)
		if !isPipe || output.Broken || err != nil {
			continue
		}
		leftovers.read(pids)
		family := leftovers.family(e)
		last, seen := before[e.ID]
		r := reader{input.Unread, effortOf(family), last.moved, last.backlog, last.growing || seen && input.Unread > last.unread}
		if r.unread != last.unread || r.effort != last.effort {
			r.moved = now
		}
		if r.unread > 0 {
			r.backlog = now
		}
		w.readers[e.ID] = r
		if r.works(leftovers.fed[pipe], output, now) && !serves(family) {
			working = append(working, pid)
		}
	}
	return working
}

// works judges a reader. If it is fed, another leftover holds the pipe, perhaps only by
// inheritance: then the root's work is no more than a backlog that shrinks.
func (r reader) works(fed bool, output proctable.Flow, now time.Time) bool {
	lively := now.Sub(r.moved) < stillness
	if fed {
		return lively && !r.growing && now.Sub(r.backlog) < lastBite
	}
	return lively || r.unread > 0 || output.Unread > 0
}

// A look holds what is needed of all leftovers, once one of them reads a pipe.
type look struct {
	children map[int][]proctable.Entry
	fed      map[proctable.PipeID]bool
}

func (l *look) read(pids []int) {
	if l.fed != nil {
		return
	}
	l.children, l.fed = map[int][]proctable.Entry{}, map[proctable.PipeID]bool{}
	for _, pid := range pids {
		if e, err := proctable.System.Lookup(pid); err == nil {
			l.children[e.Parent] = append(l.children[e.Parent], e)
		}
		for _, output := range proctable.Outputs(pid) {
			l.fed[output.Pipe] = true
		}
	}
}

// family returns e and its descendants.
func (l *look) family(e proctable.Entry) []proctable.Entry {
	family := []proctable.Entry{e}
	for i := 0; i < len(family) && (i == 0 || family[i].Pid != e.Pid); i++ { // parent links can form a loop
		family = append(family, l.children[family[i].Pid]...)
	}
	return family
}

// effortOf returns a number that changes when any of the processes works, comes or goes.
func effortOf(family []proctable.Entry) (effort int64) {
	for _, e := range family {
		effort += int64(e.Pid) + int64(e.CPU) + stirrings(e.Pid)
	}
	return effort
}

func serves(family []proctable.Entry) bool {
	pids := make([]int, len(family))
	for i, e := range family {
		pids[i] = e.Pid
	}
	listeners, _ := ports.Of(pids) // where that cannot be told, it may be working
	return len(listeners) > 0
}

// Interrupted reports whether one of pids may be cleaning up after a SIGINT: it has a handler
// for that and, if the signal came from the terminal, is in the host's session.
func Interrupted(pids []int, byTerminal bool) bool {
	host, _ := proctable.System.Lookup(os.Getpid())
	return slices.ContainsFunc(pids, func(pid int) bool {
		e, err := proctable.System.Lookup(pid)
		return err == nil && e.Caught.Has(syscall.SIGINT) && (!byTerminal || e.Session == host.Session)
	})
}
