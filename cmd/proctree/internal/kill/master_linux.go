package kill

import (
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/proctree"
)

// soleMaster returns a member that holds the master side of an outsider's terminal.
// It does not count one that an outsider holds too: some terminals leak theirs to
// all that runs in them. outsiders maps each other pid to its terminal.
func soleMaster(members []proctree.Process, outsiders map[int]uint32) (proctree.Process, bool) {
	held := map[uint32]proctree.Process{}
	for _, p := range members {
		for _, terminal := range mastersOf(p.Pid) {
			held[terminal] = p
		}
	}
	for pid := range outsiders {
		if len(held) == 0 {
			break
		}
		for _, terminal := range mastersOf(pid) {
			delete(held, terminal)
		}
	}
	for _, terminal := range outsiders {
		if p, ok := held[terminal]; ok {
			return p, true
		}
	}
	return proctree.Process{}, false
}

// mastersOf returns the terminals whose master side pid is seen to hold.
func mastersOf(pid int) (terminals []uint32) {
	const ptsMajor = 136
	open, _ := proctable.Descriptors(pid) // another user's are hidden
	for _, d := range open {
		if filepath.Base(d.Link) != "ptmx" {
			continue
		}
		if index, err := strconv.ParseUint(d.Field("tty-index:"), 10, 32); err == nil {
			terminals = append(terminals, uint32(unix.Mkdev(ptsMajor, uint32(index))))
		}
	}
	return terminals
}
