package proctable

import (
	"slices"
	"strconv"
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

func procPath(pid int, file string) string { return "/proc/" + strconv.Itoa(pid) + "/" + file }

// readOnce reads a file that the kernel produces in one piece.
func readOnce(path string, buf []byte) ([]byte, error) {
	fd, err := rawfile.Open(path, syscall.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer fd.Close()
	n, err := fd.Read(buf)
	return buf[:n], err
}

// readMemory returns environ or cmdline, in buf if that is large enough. It takes a
// single read, since an exec between two would pass for the end of the file.
func readMemory(pid int, file string, buf []byte) ([]byte, error) {
	for buf = slices.Grow(buf[:0], 4096); ; buf = make([]byte, 4*cap(buf)) {
		block, err := readOnce(procPath(pid, file), buf[:cap(buf)])
		if len(block) < cap(buf) {
			return block, err
		}
	}
}

func readLink(pid int, file string) (string, error) {
	var buf [syscall.PathMax]byte
	n, err := syscall.Readlink(procPath(pid, file), buf[:])
	return string(buf[:max(n, 0)]), err
}

// readLines returns none if the process has gone, or is not ours to read.
func readLines(pid int, file string) []string {
	var buf [2048]byte
	text, _ := rawfile.Read(procPath(pid, file), buf[:0])
	return split(text, '\n')
}

// field returns the word that follows name at the start of a line, or "".
func field(lines []string, name string) string {
	for _, line := range lines {
		if hasPrefix(line, name) && len(line) > len(name) {
			word, _ := rawfile.NextWord([]byte(line[len(name)+1:])) // after a space or a tab
			return string(word)
		}
	}
	return ""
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
