//go:build !imitatemacos

package proctable

import (
	"slices"
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// Variable returns a value from pid's initial environment, or "" if it has none
// or that cannot be read.
func Variable(pid int, name string) string {
	for _, entry := range readStrings(pid, "environ") {
		if n := len(name); len(entry) > n && entry[n] == '=' && entry[:n] == name {
			return entry[n+1:]
		}
	}
	return ""
}

// Arguments returns pid's command line, or nil if it has begun to exit.
func Arguments(pid int) []string { return readStrings(pid, "cmdline") }

// HoldsSocket reports whether pid's descriptor fd is a socket.
func HoldsSocket(pid int, fd string) bool {
	var stat syscall.Stat_t
	return syscall.Stat(procPath(pid, "fd/"+fd), &stat) == nil && stat.Mode&syscall.S_IFMT == syscall.S_IFSOCK
}

// Cgroup returns the path of pid's cgroup v2, or "" if it cannot be read.
func Cgroup(pid int) string {
	const unified = "0::"
	text, _ := rawfile.Read(procPath(pid, "cgroup"), nil)
	for _, line := range split(text, '\n') {
		if len(line) > len(unified) && line[:len(unified)] == unified {
			return line[len(unified):]
		}
	}
	return ""
}

func readStrings(pid int, file string) []string {
	var buf [4096]byte
	block, _ := readMemory(pid, file, buf[:])
	return split(block, 0)
}

func split(text []byte, terminator byte) (parts []string) {
	for len(text) > 0 {
		end := slices.Index(text, terminator)
		if end < 0 {
			return append(parts, string(text))
		}
		parts, text = append(parts, string(text[:end])), text[end+1:]
	}
	return parts
}
