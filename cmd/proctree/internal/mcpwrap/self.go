package mcpwrap

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goproctree/go-proctree/internal/mcpfile"
)

// lastingPath returns an absolute path to this program, since a desktop host has
// no shell's PATH. It prefers a link by which the program is found to the link's
// target, which a package manager removes at the next upgrade.
func lastingPath() (string, error) {
	executable, err := os.Executable()
	if err != nil {
		return "", err
	}
	self, err := os.Stat(executable)
	if err != nil {
		return "", err
	}
	for _, name := range []string{"proctree", os.Args[0], executable} {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		if path, err = filepath.Abs(path); err != nil {
			continue
		}
		info, err := os.Stat(path)
		target, _ := filepath.EvalSymlinks(path)
		if err == nil && os.SameFile(info, self) && mcpfile.IsProctree(path) && !isTemporary(path) && !isTemporary(target) {
			return path, nil
		}
	}
	if isTemporary(executable) {
		return "", fmt.Errorf("this proctree is at a temporary path, %s; install it, with 'go install' for one, and run that", executable)
	}
	return "", fmt.Errorf(`%s must have "proctree" in its name, by which a wrapped server is known`, executable)
}

// isTemporary reports whether path is in a directory that is cleared from time to
// time. A home directory is not, wherever it lies.
func isTemporary(path string) bool {
	// "go run" builds in go-buildNNN, and keeps the result in the cache's HASH-d.
	const hashLength = 64
	if slices.ContainsFunc(strings.Split(filepath.ToSlash(filepath.Dir(path)), "/"), func(dir string) bool {
		return strings.HasPrefix(dir, "go-build") || len(dir) == hashLength+len("-d") && strings.HasSuffix(dir, "-d")
	}) {
		return true
	}
	home, _ := os.UserHomeDir()
	return slices.ContainsFunc([]string{os.TempDir(), "/tmp", "/var/tmp", "/dev/shm"}, func(temp string) bool {
		return within(temp, path) && (!within(home, path) || within(home, temp))
	})
}

// within reports whether path is dir or lies below it.
func within(dir, path string) bool {
	resolved, _ := filepath.EvalSymlinks(dir)
	return slices.ContainsFunc([]string{dir, resolved}, func(dir string) bool {
		rel, err := filepath.Rel(dir, path)
		return err == nil && filepath.IsLocal(rel)
	})
}
