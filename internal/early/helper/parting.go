//go:build unix

package helper

import (
	"slices"
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// A hostProcess is a helper's parent. Its socket closes both when it dies and when it
// calls exec, and this tells the two apart.
type hostProcess struct {
	pid  int
	exit proctable.ExitWatch
}

func findHost() hostProcess {
	pid := syscall.Getppid()
	return hostProcess{pid, proctable.WatchExit(pid)}
}

func (h hostProcess) dead() bool { return syscall.Getppid() != h.pid }

func (h hostProcess) diesSoon() bool {
	for pause := minPause; !h.dead() && pause < execPause/2; pause *= 2 {
		rawfile.Sleep(pause)
	}
	return h.dead()
}

// mayBeInterrupted reports whether Ctrl-C may have ended the host, as [stop.Fate] says.
func (h hostProcess) mayBeInterrupted(onTerminal bool) bool {
	sig := h.exit.Signal()
	return sig == syscall.SIGINT || sig == 0 && onTerminal
}

// outlast waits for the death of a host that has called exec, and returns the trees that it
// still had. Meanwhile it lets go of each whose root has exited. As one signal may be ending
// both, that takes two looks.
func (h hostProcess) outlast(kept []*Watch) []*Watch {
	exited := map[int]bool{}
	for round := 0; len(kept) > 0 && !h.dead(); round++ {
		kept = slices.DeleteFunc(kept, func(w *Watch) bool {
			if exited[w.Tree] {
				letGo(w)
				return true
			}
			exited[w.Tree] = w.Root.Pid != 0 && !alive(w.Root) || round&(round-1) == 0 && h.hasLeft(w)
			return false
		})
		rawfile.Sleep(execPause)
	}
	return kept
}

// hasLeft reports whether w is a whole program that has no members and can gain none, since the
// host has taken another stamp. A host that keeps running itself again would collect guards.
func (h hostProcess) hasLeft(w *Watch) bool {
	if w.Program.Host.Pid == 0 || w.Stamp == 0 || w.Stamp.Covers(proctable.StampOf(h.pid)) {
		return false
	}
	living, err := holdWatched(w).members().Members()
	return err == nil && !slices.ContainsFunc(living, func(m proctable.Entry) bool { return !members.IsHelper(m) })
}

func alive(id proctable.ID) bool {
	if id.Pid == 0 {
		return false
	}
	entry, err := proctable.System.Lookup(id.Pid)
	return err == nil && entry.Is(id) && !entry.Dead
}
