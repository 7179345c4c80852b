//go:build !imitatemacos

package proctable

import (
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// Arguments returns pid's command line, or nil if it has begun to exit.
func Arguments(pid int) []string { return readStrings(pid, "cmdline") }

// Variable returns a value from pid's initial environment, or "" if it has none
// or that cannot be read.
func Variable(pid int, name string) string { return after(readStrings(pid, "environ"), name+"=") }

// Started returns when id was born.
func Started(id ID) time.Time { return time.Now().Add(-Age(id)) }

// Program returns the file that pid runs, or "". Its name is of no use: a title replaces that.
func Program(pid int, _ string) string {
	const deleted = " (deleted)"
	path, _ := readLink(pid, "exe") // another user's is hidden
	if n := len(path) - len(deleted); n > 0 && path[n:] == deleted {
		return path[:n]
	}
	return path
}

// Directory returns pid's working directory, or "".
func Directory(pid int) string {
	path, _ := readLink(pid, "cwd") // another user's is hidden
	return path
}

// HoldsSocket reports whether pid's descriptor fd is a socket.
func HoldsSocket(pid int, fd string) bool {
	var stat syscall.Stat_t
	return syscall.Stat(procPath(pid, "fd/"+fd), &stat) == nil && stat.Mode&syscall.S_IFMT == syscall.S_IFSOCK
}

// Cgroup returns the path of pid's cgroup v2, or "" if it cannot be read.
func Cgroup(pid int) string { return after(readLines(pid, "cgroup"), "0::") }

// Effort returns a number that changes when e works. Linux counts processor time coarsely, so
// this adds what e has written, and one for so many wake-ups. Those do not count if it has
// threads, and so perhaps a runtime's timers.
func Effort(e Entry, wakeUps int64) int64 {
	effort := int64(e.CPU) + number(readLines(e.Pid, "io"), "wchar:")
	if status := readLines(e.Pid, "status"); number(status, "Threads:") == 1 {
		effort += number(status, "voluntary_ctxt_switches:") / wakeUps
	}
	return effort
}

// Queued returns how long pid's threads have waited for a processor, and whether one wants a
// processor now. The kernel counts a wait only when it ends.
func Queued(pid int) (total time.Duration, runnable bool) {
	threads, _ := rawfile.List(procPath(pid, "task")) // it may have gone
	for _, thread := range threads {
		if s, _ := readTask(pid, "task/"+thread+"/stat"); s.runnable {
			runnable = true
		}
		var buf [128]byte
		text, _ := readOnce(procPath(pid, "task/"+thread+"/schedstat"), buf[:])
		_, text = rawfile.NextWord(text) // the time that it ran
		text, _ = rawfile.NextWord(text)
		waited, _ := rawfile.Number(text)
		total += time.Duration(waited)
	}
	return total, runnable
}

// MemoryShare returns pid's part of the resident memory that no file backs. A cgroup, too,
// gives up cached files before it kills. Where the kernel does not tell, all of its resident
// memory counts.
func MemoryShare(pid int, resident int64) int64 {
	rollup := readLines(pid, "smaps_rollup")
	if kilobytes := number(rollup, "Pss:") - number(rollup, "Pss_File:"); kilobytes != 0 {
		return kilobytes << 10
	}
	if e, err := lookup(pid); err == nil || Gone(err) {
		return e.Resident // nothing, if it has exited meanwhile
	}
	return resident
}

func readStrings(pid int, file string) []string {
	var buf [4096]byte
	block, _ := readMemory(pid, file, buf[:])
	return split(block, 0)
}

// after returns the rest of the first entry that begins with prefix, or "".
func after(entries []string, prefix string) string {
	for _, entry := range entries {
		if hasPrefix(entry, prefix) {
			return entry[len(prefix):]
		}
	}
	return ""
}

func number(lines []string, name string) int64 {
	n, _ := rawfile.Number(field(lines, name))
	return n
}
