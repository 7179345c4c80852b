package mcpps

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/goproctree/go-proctree/internal/early/known"
	"github.com/goproctree/go-proctree/internal/mcpfile"
	"github.com/goproctree/go-proctree/internal/mcpfile/entries"
)

// wildcard stands in a server's words for text that only its host knows.
const wildcard = entries.Wildcard

// A likeness says how surely a process is a copy of a server.
type likeness int

const (
	unlike  likeness = iota
	similar          // it may as well be another program
	likely           // it is what the server would have turned into, as far as that can be told
	same
)

// A process is a row of the system's table.
type process struct {
	pid      int
	words    []string // its command line, without launchers
	dir      string   // "" where the system does not say
	resident int64

	// What outlasts a change of title.
	program  string // the file that it runs, or its name; "" on Windows, which has no titles
	variable func(name string) string
}

// A line is a command line that a server is started with.
type line struct {
	words []string // without launchers; nil if there is none
	dir   string
}

// likeness is p's to the server's command line, or to what its script may have become.
func (m *matcher) likeness(p *candidate) likeness {
	return max(m.own.likeness(p), m.likenessOfTitle(p), m.script.likeness(p), m.likenessOfShim(p))
}

// isSeenThroughShell reports whether a shell stands between the entry and p, so that
// only the user can say that p is this server.
func (m *matcher) isSeenThroughShell(p *candidate) bool {
	return m.startsShell || m.script.likeness(p) > m.own.likeness(p) && m.likenessOfTitle(p) < same
}

// rewrapped puts back the words of a wrapper that Codex has started without them.
func rewrapped(words []string, variable func(name string) string) []string {
	if len(words) == 0 || variable == nil || !mcpfile.IsProctree(words[0]) {
		return words
	}
	return mcpfile.Rewrapped(words, variable(mcpfile.WrapperVariable))
}

// withoutLaunchers takes "proctree mcp run", "env NAME=VALUE" and "cmd /c" off a command line.
func withoutLaunchers(words []string) (rest []string, protected bool) {
	server, protected := mcpfile.Wrapped(words)
	words = words[server:]
	if len(words) > 0 && stem(words[0]) == "env" {
		i := 1 + slices.IndexFunc(words[1:], func(w string) bool { return strings.HasPrefix(w, "-") || !strings.Contains(w, "=") })
		if !strings.HasPrefix(words[i], "-") {
			words = words[i:]
		}
	}
	if len(words) > 0 && stem(words[0]) == "cmd" {
		if i := slices.IndexFunc(words, func(w string) bool { return strings.EqualFold(w, "/c") }); i > 0 && i+1 < len(words) {
			words = words[i+1:]
		}
	}
	return words, protected
}

// stem is a program's name without its directory or Windows's extension.
func stem(path string) string {
	name := strings.ToLower(mcpfile.BaseName(path))
	for _, ext := range []string{".exe", ".cmd", ".bat"} {
		name = strings.TrimSuffix(name, ext)
	}
	return name
}

// family is a program's stem without its version.
func family(path string) string { return strings.TrimRight(stem(path), "0123456789.") }

func isShell(path string) bool { return known.Process{Args: []string{family(path)}}.IsShell() }

func isInterpreter(path string) bool {
	return isShell(path) || slices.Contains([]string{"node", "nodejs", "bun", "deno", "python", "pypy", "ruby", "perl", "php"}, family(path))
}

// asScript returns a command line from its script on, if it is an interpreter's.
func asScript(words []string) []string {
	if !isInterpreter(words[0]) {
		return nil
	}
	for i, word := range words[1:] {
		switch {
		case word == "-c", word == "-m":
			return nil
		case !strings.HasPrefix(word, "-"):
			return words[1+i:]
		}
	}
	return nil
}

func (l *pattern) likeness(p *candidate) likeness {
	if len(l.words) == 0 {
		return unlike
	}
	best := unlike
	for _, c := range p.commands {
		best = max(best, l.likenessOfCommand(c, p), l.launch.likeness(c, p.dir))
	}
	switch {
	case best == unlike, l.runsOtherFiles(p):
		return unlike
	case l.relative && !sameFile(l.dir, p.dir): // it may be another project's
		return min(best, similar)
	}
	return best
}

func (l *pattern) likenessOfCommand(c command, p *candidate) likeness {
	command, program := l.words[0], c.words[0]
	switch {
	case l.stem != c.stem || !matchAll(l.words[1:], c.words[1:]):
		return unlike
	case strings.Contains(command, wildcard):
		return likeIf(match(command, program))
	case filepath.IsAbs(command):
		program = p.locate(program)
		return likeIf(filepath.IsAbs(program) && (mcpfile.SamePath(command, program) || leadsTo(command, program)))
	}
	// "node ${SCRIPT}" would be any program of node's.
	vague := len(l.words) > 1 && !slices.ContainsFunc(l.words[1:], func(arg string) bool {
		return arg != wildcard && !strings.HasPrefix(arg, "-")
	})
	return likeIf(!vague || !slices.Contains(l.words, wildcard))
}

// locate returns the file that p's word for its program stands for, as far as that is known.
func (p process) locate(program string) string {
	switch {
	case filepath.IsAbs(program):
		return program
	case !hasDirectory(program):
		return p.program
	case p.dir == "":
		return ""
	}
	return filepath.Join(p.dir, program)
}

// hasRelativeProgram reports whether what l runs depends on its directory.
func (l line) hasRelativeProgram() bool {
	if script := asScript(l.words); script != nil && (hasDirectory(script[0]) || filepath.Ext(script[0]) != "") {
		return !filepath.IsAbs(script[0]) && !strings.HasPrefix(script[0], wildcard)
	}
	return hasDirectory(l.words[0]) && !filepath.IsAbs(l.words[0]) && !strings.HasPrefix(l.words[0], wildcard)
}

func hasDirectory(path string) bool { return strings.ContainsAny(path, `/\`) }

// likeIf is for a process that is at least similar.
func likeIf(certain bool) likeness {
	if certain {
		return same
	}
	return similar
}

// runsOtherFiles reports whether the server's relative paths lead elsewhere for p:
// "node index.js" is another program in each directory.
func (l *pattern) runsOtherFiles(p *candidate) bool {
	return p.dir != "" && slices.ContainsFunc(l.files(), func(word string) bool {
		return !sameFile(filepath.Join(l.dir, word), filepath.Join(p.dir, word))
	})
}

func (l line) relativeFiles() []string {
	return slices.DeleteFunc(slices.Clone(l.words), func(word string) bool {
		return l.dir == "" || filepath.IsAbs(word) || !isRegular(filepath.Join(l.dir, word))
	})
}

func matchAll(patterns, words []string) bool { return slices.EqualFunc(patterns, words, match) }

// match reports whether word is pattern, with any text for each wildcard.
func match(pattern, word string) bool {
	part, pattern, more := strings.Cut(pattern, wildcard)
	word, found := strings.CutPrefix(word, part)
	if !more {
		return found && word == ""
	}
	for found {
		if part, pattern, more = strings.Cut(pattern, wildcard); !more {
			return strings.HasSuffix(word, part)
		}
		_, word, found = strings.Cut(word, part)
	}
	return false
}
