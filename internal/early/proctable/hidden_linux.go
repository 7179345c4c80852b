package proctable

import (
	"errors"
	"sync"
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// Under the mount option hidepid, /proc hides other users' processes, and also
// one's own that may not be traced, such as ssh-agent. System calls still answer
// for them, and their parents still list them.

// maxHiddenProbes is how many of the latest pids a scan tries, to find the hidden
// processes that have no visible parent.
const maxHiddenProbes = 1 << 15

var procHides = sync.OnceValue(func() bool {
	const option = "hidepid="
	mounts, _ := rawfile.Read("/proc/self/mounts", nil)
	for ; len(mounts) > len(option); mounts = mounts[1:] {
		if string(mounts[:len(option)]) == option {
			return true
		}
	}
	return false
})

// readProcess is readStat, but also knows hidden processes.
func readProcess(pid int) (stat, error) {
	s, err := readStat(pid)
	if !Gone(err) && !denied(err) {
		return s, err
	}
	if probeErr := probeProcess(pid); probeErr != nil && !denied(probeErr) || !procHides() {
		return s, err
	}
	if s, err := readStat(pid); err == nil { // it was born just now
		return s, nil
	}
	return readHidden(pid)
}

// probeProcess sends no signal. Unlike kill, it fails for the id of a thread.
func probeProcess(pid int) error { return syscall.Tgkill(pid, pid, 0) }

func readHidden(pid int) (s stat, err error) {
	s.ID = ID{Pid: pid, Start: hiddenStart}
	switch pidfd, err := OpenPidfd(pid); {
	case err == nil:
		defer pidfd.Close()
		s.Start, s.Dead = hiddenStart+uniqueNumber(pidfd), pidfd.Readable(0)
	case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE):
		return s, err
	}
	session, _, _ := syscall.RawSyscall(syscall.SYS_GETSID, uintptr(pid), 0, 0)
	s.Session = int(session)
	s.Group, err = syscall.Getpgid(pid)
	return s, err
}

// uniqueNumber returns 0 where all pidfds share one inode.
func uniqueNumber(pidfd rawfile.FD) int64 {
	const pidfsMagic = 0x50494446
	var fs syscall.Statfs_t
	var file syscall.Stat_t
	if syscall.Fstatfs(int(pidfd), &fs) != nil || fs.Type != pidfsMagic || syscall.Fstat(int(pidfd), &file) != nil {
		return 0
	}
	return int64(file.Ino)
}

// probeHidden reads the recent hidden processes that we may signal.
func (s *scanner) probeHidden() error {
	for pid := max(s.Newest.Pid-maxHiddenProbes, 1); pid <= s.Newest.Pid; pid++ {
		if !s.seen[pid] && probeProcess(pid) == nil {
			if err := s.read(pid); err != nil {
				return err
			}
		}
	}
	return nil
}

// linkHidden reads the hidden children of visible processes, and names their parents.
func (s *scanner) linkHidden() error {
	parents := map[int]int{}
	for _, e := range s.Entries {
		if e.Hidden() || e.Dead {
			continue
		}
		children, err := childrenOf(e.Pid)
		if err != nil {
			return err
		}
		for _, child := range children {
			parents[child] = e.Pid
			if err := s.read(child); err != nil {
				return err
			}
		}
	}
	for i, e := range s.Entries {
		if e.Hidden() {
			s.Entries[i].Parent = parents[e.Pid]
		}
	}
	return nil
}

func denied(err error) bool { return errors.Is(err, syscall.EACCES) || errors.Is(err, syscall.EPERM) }
