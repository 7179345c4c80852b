package mcpwrap

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/goproctree/go-proctree/internal/mcpfile"
)

// lastingPath returns an absolute path to this program, since a desktop host has
// no shell's PATH. It is the first of these that will outlast an upgrade:
//
//   - a link that leads here, which a package manager keeps up to date;
//   - the program's own path;
//   - the user's own copy, which the caller must then make with copySelf.
//
// A temporary program is refused: a trial build should not become every server's wrapper.
func lastingPath() (path string, needsCopy bool, err error) {
	executable, err := os.Executable()
	if err != nil {
		return "", false, err
	}
	for _, name := range slices.Concat([]string{"proctree", os.Args[0], executable}, managersLinks(executable)) {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		if path, err = filepath.Abs(path); err == nil && mcpfile.SameFile(path, executable) && mcpfile.IsProctree(path) && lasts(path) {
			return path, false, nil
		}
	}
	target := resolve(executable)
	switch {
	case isNodePackage(target): // which some runners unpack in the temporary directory
	case isTemporary(target):
		return "", false, fmt.Errorf("this proctree is at a temporary path, %s; install it, with 'go install' for one, and run that", executable)
	case !isVersioned(target):
		return "", false, fmt.Errorf(`%s must have "proctree" in its name, by which a wrapped server is known`, executable)
	}
	path, err = copyPath()
	if err != nil {
		return "", false, fmt.Errorf("%s may go at the next upgrade, and there is no place for a copy: %w", executable, err)
	}
	return path, true, nil
}

// managersLinks returns where Homebrew and Scoop would link to a program.
func managersLinks(executable string) []string {
	version, name := filepath.Dir(executable), filepath.Base(executable)
	if !isVersioned(executable) {
		return nil
	}
	return []string{
		filepath.Join(version, "../../../bin", name),    // from Caskroom/NAME/VERSION
		filepath.Join(version, "../../../../bin", name), // from Cellar/NAME/VERSION/bin
		filepath.Join(version, "../current", name),      // from apps/NAME/VERSION
	}
}

// lasts reports whether an absolute path should still lead to proctree after an upgrade or a
// restart. A link may lead to a version's directory, since whoever upgrades moves the link.
func lasts(path string) bool {
	target := resolve(path)
	return !isVersioned(path) && !isTemporary(path) && !isTemporary(target) && !isNodePackage(path) && !isNodePackage(target)
}

func resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// directories returns the names of the directories above path, but for those of the home directory.
func directories(path string) []string {
	home, _ := os.UserHomeDir()
	for _, dir := range []string{home, resolve(home)} {
		if rel, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(rel) {
			path = rel
			break
		}
	}
	return strings.Split(filepath.ToSlash(filepath.Dir(path)), "/")
}

// isNodePackage reports whether path belongs to npm or its like. Such a path goes with a
// project, a cache or a version of Node.js, or leads to the launcher and not to the program.
func isNodePackage(path string) bool { return slices.Contains(directories(path), "node_modules") }

var versionNumber = mcpfile.LazyRegexp(`\d\.\d`)

// isVersioned reports whether path is in a directory that is named for a version.
// To be wrong about one costs only a copy.
func isVersioned(path string) bool {
	return slices.ContainsFunc(directories(path), versionNumber().MatchString)
}

// copyPath returns the place of the user's own copy. Entries name it, so it cannot change.
func copyPath() (string, error) {
	home, _ := os.UserHomeDir()
	if rootsHomeInstead(home) != "" || os.Geteuid() == 0 && os.Getenv("SUDO_UID") != "" {
		return "", errors.New("one of root's would be of no use to you; run this without sudo")
	}
	state, err := stateFolder()
	if err != nil {
		return "", err
	}
	path := filepath.Join(state, "proctree", "bin", "proctree")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	if isTemporary(path) {
		return "", errors.New(state + " is temporary")
	}
	return path, nil
}

// copySelf makes the file at path a copy of this program, and reports whether it was not one
// already. Wrappers that are running from there are not disturbed.
func copySelf(path string) (changed bool, err error) {
	executable, err := os.Executable()
	if err != nil {
		return false, err
	}
	program, err := os.ReadFile(executable)
	if err != nil {
		return false, err
	}
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, program) && !mcpfile.HasMoved(path) {
		return false, nil
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return false, err
	}
	// The whole home folder may be a repository.
	if err := os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o600); err != nil {
		return false, err
	}
	f, err := os.CreateTemp(dir, "new-*")
	if err != nil {
		return false, err
	}
	defer func() { _ = os.Remove(f.Name()) }()
	if err := errors.Join(fill(f, program), os.Chmod(f.Name(), 0o700)); err != nil {
		return false, err
	}
	return true, replaceProgram(f.Name(), path)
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
