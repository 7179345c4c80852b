package kill

import (
	"fmt"
	"slices"
	"time"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/console"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/ps"
	"github.com/goproctree/go-proctree/internal/ports"
	"github.com/goproctree/go-proctree/internal/procinfo"
	"github.com/goproctree/go-proctree/proctree"
)

const (
	lookInterval = 25 * time.Millisecond
	watchLimit   = 3 * time.Second

	// The looks with no sign of a restart that end a watch. They are counted, not timed,
	// so that a busy machine gets longer.
	quietLooks      = 10
	quietShellLooks = 3 // a shell pauses by running sleep, which is a sign
)

// A watch finds out whether a supervisor starts a port's holder again. The one that might
// is the holder's nearest ancestor that lives on, since wrappers such as npm exit with it.
//
// The watch ends when the ports are held again, or after some looks with no sign of a restart.
// It goes on, up to watchLimit, while that ancestor is running or has a new child.
type watch struct {
	old   map[int]int        // the processes from before the kill
	lines map[uint16][]*line // for each port, one for each tree that held it

	// starting has the new copies of holders that had bound no port when the watch ended.
	starting map[uint16]proctree.Process
}

// A line is the ancestry of a tree that held a port.
type line struct {
	gone   proctree.Process   // the highest that has exited, or the root
	living []proctree.Process // those above it, nearest first
	quiet  int                // looks since the last sign
}

// newWatch must be called before the trees are ended.
func newWatch(held []ps.Port, trees []ps.Tree) *watch {
	w := &watch{old: parents(), lines: map[uint16][]*line{}, starting: map[uint16]proctree.Process{}}
	for _, port := range held {
		for _, tree := range holding(trees, port) {
			w.lines[port.Number] = append(w.lines[port.Number], &line{gone: tree.Root(), living: lineage(tree.Root())[1:]})
		}
	}
	return w
}

// await returns the last look at the ports.
func (w *watch) await(numbers []uint16) ([]ps.Port, error) {
	deadline := time.Now().Add(watchLimit)
	for ; ; time.Sleep(lookInterval) {
		found, err := ps.LookUp(numbers)
		if err != nil {
			return nil, err
		}
		table, late, settled := parents(), time.Now().After(deadline), true
		for _, port := range found {
			if len(port.Holders) > 0 {
				continue
			}
			for _, l := range w.lines[port.Number] {
				for _, p := range l.look(w.old, table) {
					if late && !servesElsewhere(p, port.Number) {
						w.starting[port.Number] = p
					}
				}
				settled = settled && l.settled()
			}
		}
		if settled || late {
			return found, nil
		}
	}
}

// look notes any sign of a restart. It returns the new children that run the command of the one that has gone.
func (l *line) look(old, table map[int]int) (copies []proctree.Process) {
	l.quiet++
	for len(l.living) > 0 {
		if _, lives := table[l.living[0].Pid]; lives {
			break
		}
		l.gone, l.living, l.quiet = l.living[0], l.living[1:], 0
	}
	if len(l.living) == 0 {
		return nil
	}
	supervisor := l.living[0]
	stirs := isRunning(supervisor.Pid)
	for pid, parent := range table {
		if _, isOld := old[pid]; isOld || parent != supervisor.Pid {
			continue
		}
		// Every fork has its parent's command, whatever it goes on to do.
		if child, ok := procinfo.Describe(pid); ok && len(child.Args) > 0 && slices.Equal(child.Args, l.gone.Args) && !slices.Equal(child.Args, supervisor.Args) {
			copies = append(copies, proctree.Process(child))
		}
		// Any child may be a loop's sleep, or a copy before its exec. But those of init are mostly others' orphans.
		stirs = stirs || !isInit(supervisor)
	}
	if stirs || len(copies) > 0 {
		l.quiet = 0
	}
	return copies
}

func (l *line) settled() bool {
	return l.quiet > quietLooks || l.quiet > quietShellLooks && len(l.living) > 0 && isShell(l.living[0])
}

// servesElsewhere reports whether p's tree holds ports, and not this one.
func servesElsewhere(p proctree.Process, port uint16) bool {
	var pids []int
	if tree, err := proctree.Attach(p.Pid, proctree.Options{}); err == nil {
		defer tree.Close()
		members, _ := tree.Members() // it may have exited
		for _, m := range members {
			pids = append(pids, m.Pid)
		}
	}
	held, _ := ports.HeldBy(pids) // what is hidden does not count
	return len(held) > 0 && !slices.ContainsFunc(held, func(u ports.Use) bool { return u.Port == port })
}

// blame names the supervisor of a port's new holder: its nearest ancestor from before the kill, if that
// was the old holder's too.
func (w *watch) blame(port uint16, holder proctree.Process) error {
	ancestry := lineage(holder)
	i := slices.IndexFunc(ancestry, func(p proctree.Process) bool { _, isOld := w.old[p.Pid]; return isOld })
	if i <= 0 || !slices.ContainsFunc(w.lines[port], func(l *line) bool { return includes(l.living[:min(len(l.living), 1)], ancestry[i]) }) {
		return fmt.Errorf("port %d was taken meanwhile by %v", port, holder)
	}
	supervisor := ancestry[i]
	advice := fmt.Sprintf("stop it there, or end the supervisor and all that it runs: proctree kill %d", supervisor.Pid)
	if supervisor.Pid == 1 || isInit(supervisor) {
		advice = "stop the service or container that it belongs to"
	}
	return fmt.Errorf("port %d is not free: its holder was started again, as %v, by %v: %s\n%s", port, holder, supervisor, console.CommandLine(supervisor), advice)
}

// isInit reports whether p runs the system's or the user's services.
func isInit(p proctree.Process) bool {
	return p.Pid == 1 && !isShell(p) || p.Name == "systemd" || p.Name == "services.exe"
}

// lineage returns p and its living ancestors, nearest first.
func lineage(p proctree.Process) []proctree.Process {
	found := []proctree.Process{p}
	for p.Parent > 0 {
		info, alive := procinfo.Describe(p.Parent)
		reused := !p.Started.IsZero() && info.Started.Sub(p.Started) > time.Second // Windows keeps a dead parent's pid
		if p = proctree.Process(info); !alive || reused || includes(found, p) {
			break
		}
		found = append(found, p)
	}
	return found
}
