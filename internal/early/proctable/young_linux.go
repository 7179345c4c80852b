package proctable

import (
	"sync"
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// These answers about very young processes cost a fraction of a read of /proc.

// A Moment is a reading of the clock that ID.Start goes by.
type Moment int64

// Now returns the present Moment.
func Now() Moment {
	ticks, _ := now()
	return Moment(ticks)
}

// clockIsStart is set once /proc has been seen to agree with the clock. A sandbox's may not.
var clockIsStart struct {
	sync.Mutex
	seen bool
}

// Newborn returns the entry of a process that began after since, and has kept its
// pid. Only its ID is sure to be filled.
func Newborn(pid int, since Moment) (Entry, error) {
	sameTick := OS == "linux" && Now() == since && !procHides()
	clockIsStart.Lock()
	seen := clockIsStart.seen
	clockIsStart.Unlock()
	if sameTick && seen {
		return Entry{ID: ID{Pid: pid, Start: int64(since)}}, nil
	}
	entry, err := System.Lookup(pid)
	if sameTick && err == nil && entry.Start == int64(since) {
		clockIsStart.Lock()
		clockIsStart.seen = true
		clockIsStart.Unlock()
	}
	return entry, err
}

// IsNewest reports that no pid has been allocated since pid.
func IsNewest(pid int) bool { return lastPid() == pid }

// NoneSince reports that no process younger than id exists, but for those that the
// caller knows. False means that only a scan can tell.
func NoneSince(id ID, known func(pid int) bool) bool {
	next := id.Pid + 1
	for range maxRounds {
		last, sawDeath := lastPid(), false
		if OS != "linux" || id.Hidden() || Age(id) > maxProbeAge || !canProbe(id.Pid, last, maxProbes) || last < id.Pid {
			return false
		}
		for ; next <= last; next++ {
			if !Gone(probeProcess(next)) && known(next) {
				continue
			}
			if !Gone(probeProcess(next)) { // it may have been known until it went
				return false
			}
			sawDeath = true
		}
		if !sawDeath { // one that has died may first have forked
			return true
		}
	}
	return false
}

// DiedBeforeExec reports whether pid, just returned by ForkExec, has died without
// running its program. One that is merely not running it yet is alive: some
// kernels let ForkExec return early in the exec.
func DiedBeforeExec(pid int) bool {
	// It has run if it has left our group, or the kernel no longer lets us put it there.
	own := syscall.Getpgrp()
	if group, err := syscall.Getpgid(pid); err == nil && (group != own || own != 0 && denied(syscall.Setpgid(pid, own))) {
		return false
	}
	s, err := readStat(pid)
	return err == nil && s.flags&flagForkNoExec != 0 && s.exiting()
}

// StoppedForks returns the processes of this very program that were stopped between
// their fork and their exec.
func StoppedForks() (forks []ID) {
	var own, theirs syscall.Stat_t
	names, _ := rawfile.List("/proc")
	_ = syscall.Stat("/proc/self/exe", &own)
	for _, name := range names {
		pid, isPid := rawfile.Number(name)
		if !isPid {
			continue
		}
		s, err := readStat(int(pid))
		if err == nil && s.Stopped && s.flags&flagForkNoExec != 0 &&
			syscall.Stat(procPath(s.Pid, "exe"), &theirs) == nil && theirs.Dev == own.Dev && theirs.Ino == own.Ino {
			forks = append(forks, s.ID)
		}
	}
	return forks
}
