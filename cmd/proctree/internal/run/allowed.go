package run

import (
	"os"
	"path/filepath"

	"github.com/goproctree/go-proctree/internal/early/known"
	"github.com/goproctree/go-proctree/proctree"
)

// isCalled reports whether allowed, a name or a path, is p's program or script. The
// kernel's name is not enough: it is shortened, and often the interpreter's.
func isCalled(p proctree.Process, allowed string) bool {
	program, script := p.Name, ""
	if len(p.Args) > 0 {
		program, script = p.Args[0], known.Process{Name: p.Name, Args: p.Args}.Script()
	}
	if isFile(program, allowed) || isFile(script, allowed) {
		return true
	}
	// The kernel's name has no directory, so it must not overrule one that does.
	named := func(path string) bool { return known.PlainName(path) == known.PlainName(allowed) }
	return named(p.Name) && !named(program) && !named(script)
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
	return word != "" && known.PlainName(word) == known.PlainName(allowed)
}
