//go:build !imitatemacos

package mcpps

import (
	"os"
	"strconv"
	"strings"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

func commandOf(pid int) (words []string, dir string) {
	proc := "/proc/" + strconv.Itoa(pid)
	if line, _ := os.ReadFile(proc + "/cmdline"); len(line) > 0 {
		words = strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")
	}
	dir, _ = os.Readlink(proc + "/cwd") // another user's is hidden
	return words, dir
}

// programOf does not use e's Name, which a title replaces too.
func programOf(e proctable.Entry) string {
	path, _ := os.Readlink("/proc/" + strconv.Itoa(e.Pid) + "/exe") // another user's is hidden
	return strings.TrimSuffix(path, " (deleted)")
}

func linksOf(pid int) (stdin, stdout link) { return procLink(pid, 0), procLink(pid, 1) }
