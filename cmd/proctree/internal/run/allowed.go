package run

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/goproctree/go-proctree/proctree"
)

// interpreters are the programs whose first operand is a script, without their versions.
var interpreters = []string{
	"sh", "ash", "bash", "dash", "ksh", "zsh", "fish", "pwsh",
	"python", "pypy", "node", "nodejs", "bun", "perl", "ruby", "php", "lua", "java",
}

// isCalled reports whether allowed, a name or a path, is p's program or script. The
// kernel's name is not enough: it is shortened, and often the interpreter's.
func isCalled(p proctree.Process, allowed string) bool {
	program, script := p.Name, ""
	if len(p.Args) > 0 {
		program, script = p.Args[0], scriptOf(p)
	}
	if isFile(program, allowed) || isFile(script, allowed) {
		return true
	}
	// The kernel's name has no directory, so it must not overrule one that does.
	named := func(path string) bool { return plainName(path) == plainName(allowed) }
	return named(p.Name) && !named(program) && !named(script)
}

// scriptOf returns the script that p runs, or "".
func scriptOf(p proctree.Process) string {
	at := 1 + slices.IndexFunc(p.Args[1:], func(arg string) bool { return !strings.HasPrefix(arg, "-") })
	if at == 0 || slices.Contains(p.Args[1:at], "-c") {
		return ""
	}
	program := plainName(p.Args[0])
	interprets := slices.Contains(interpreters, strings.ToLower(strings.TrimRight(program, "0123456789.")))
	// Linux names a process after its script, if a #! line chose the interpreter.
	namedAfter := p.Name != "" && !strings.HasPrefix(program, p.Name) && strings.HasPrefix(filepath.Base(p.Args[at]), p.Name)
	if interprets || namedAfter {
		return p.Args[at]
	}
	return ""
}

// isFile reports whether a word of a command line may stand for allowed. Only an
// absolute one tells its directory: the process's own, and its PATH, are unknown.
func isFile(word, allowed string) bool {
	if filepath.IsAbs(word) && filepath.Base(allowed) != allowed {
		have, errHave := os.Stat(word)
		want, errWant := os.Stat(allowed)
		if errHave != nil || errWant != nil {
			absolute, _ := filepath.Abs(allowed)
			return filepath.Clean(word) == absolute
		}
		if !os.SameFile(have, want) {
			return false
		}
	}
	// Under another name, the same file may be another program, as BusyBox is.
	return word != "" && plainName(word) == plainName(allowed)
}

// plainName is a path's last element, without what Windows disregards.
func plainName(path string) string {
	if runtime.GOOS == "windows" {
		return strings.TrimSuffix(strings.ToLower(filepath.Base(path)), ".exe")
	}
	return filepath.Base(path)
}
