package proctable

import (
	"errors"
	"strconv"
	"sync"
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// Below returns the table for a tree whose members all descend from the
// subreaper top. A scan walks down from there, so its cost does not depend on
// what else runs. Once top is exiting, it is [System].
func Below(top ID) Table {
	if OS != "linux" || !childrenAreListed() {
		return System
	}
	return below{System, top}
}

type below struct {
	Table
	top ID
}

// childrenAreListed is false of a kernel without CONFIG_PROC_CHILDREN.
var childrenAreListed = sync.OnceValue(func() bool {
	self := syscall.Getpid()
	return syscall.Access(procPath(self, "task/"+strconv.Itoa(self)+"/children"), 0) == nil
})

// Scan walks until it finds nobody new, since an orphan can move from a part that
// has yet to be read to one that has been.
func (b below) Scan(q Query) (Snapshot, error) {
	if len(q.Roots) == 0 && fewSince(q.Since) { // only the very latest are wanted
		return b.Table.Scan(q)
	}
	if !b.topRuns() {
		return b.Table.Scan(q)
	}
	s := newScanner(q)
	if last := lastPid(); last != 0 {
		s.Newest.Pid = last
		s.Newest.Start, _ = now()
	}
	for range maxRounds {
		known := len(s.Entries)
		s.sawDeath = false
		if err := s.readChildren(b.top.Pid); err != nil {
			return Snapshot{}, err
		}
		for i := 0; i < len(s.Entries); i++ {
			if err := s.readChildren(s.Entries[i].Pid); err != nil {
				return Snapshot{}, err
			}
		}
		if len(s.Entries) == known && !s.sawDeath {
			break
		}
	}
	if !b.topRuns() { // its children have been moving
		return b.Table.Scan(q)
	}
	return s.finish(), nil
}

func (b below) topRuns() bool {
	top, err := readProcess(b.top.Pid)
	return err == nil && top.ID == b.top && !top.Dead && !top.exiting()
}

func (s *scanner) readChildren(parent int) error {
	children, err := childrenOf(parent)
	for _, child := range children {
		n := len(s.Entries)
		if err := s.read(child); err != nil {
			return err
		}
		if len(s.Entries) > n && s.Entries[n].Hidden() {
			s.Entries[n].Parent = parent
		}
	}
	return err
}

// childrenOf returns none for a process that has gone or is hidden.
func childrenOf(pid int) (children []int, err error) {
	absent := func(err error) bool { return errors.Is(err, syscall.ENOENT) || Gone(err) || denied(err) }
	threads, err := rawfile.List(procPath(pid, "task"))
	if err != nil && !absent(err) {
		return nil, err
	}
	var text []byte
	for _, thread := range threads {
		if text, err = rawfile.Read(procPath(pid, "task/"+thread+"/children"), text); err != nil && !absent(err) {
			return nil, err
		}
		for word, rest := rawfile.NextWord(text); len(word) > 0; word, rest = rawfile.NextWord(rest) {
			child, _ := rawfile.Number(word)
			children = append(children, int(child))
		}
	}
	return children, nil
}
