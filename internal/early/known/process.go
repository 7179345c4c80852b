// Package known recognises the few programs that a tree does not treat like any other:
//
//   - the user's own, which a tree may happen to start and never ends (programs.go);
//   - those that pass a request to exit on to their children (programs.go).
//
// A [Sieve] takes the first kind, and what they have started, out of a list of members.
//
// Helper processes use this package, so it may import only what package helper may.
package known

import (
	"runtime"
	"slices"
)

// A Process is a program as the process table shows it.
type Process struct {
	Name string   // the kernel's, which may be cut short
	Args []string // may have been replaced by a title
}

// shortName is the length at which a kernel may have cut a name.
const shortName = 15

// isCalled reports whether one of names is that of p's program, script or title.
func (p Process) isCalled(names []string) bool {
	own := []string{p.Name, p.Script()}
	if len(p.Args) > 0 {
		own = append(own, p.Args[0])
		if first := p.words()[0]; PlainName(first) == first { // and so no part of a path with a space
			own = append(own, first)
		}
	}
	return slices.ContainsFunc(own, func(word string) bool { return hasName(word, names) })
}

func hasName(word string, names []string) bool {
	cut, plain := len(word) == shortName, PlainName(word)
	return plain != "" && slices.ContainsFunc(names, func(name string) bool {
		name = PlainName(name)
		return name == plain || cut && hasPrefix(name, word)
	})
}

// Script returns the script that p runs, or "".
func (p Process) Script() string {
	if len(p.Args) == 0 {
		return ""
	}
	at := 1 + slices.IndexFunc(p.Args[1:], func(arg string) bool { return !hasPrefix(arg, "-") })
	if at == 0 || slices.Contains(p.Args[1:at], "-c") {
		return ""
	}
	// Linux names a process after its script, if a #! line chose the interpreter.
	namedAfter := p.Name != "" && !hasPrefix(PlainName(p.Args[0]), p.Name) && hasPrefix(PlainName(p.Args[at]), p.Name)
	if isInterpreter(p.Args[0]) || namedAfter {
		return p.Args[at]
	}
	return ""
}

func isInterpreter(program string) bool {
	name := lower(PlainName(program))
	for name != "" && (isDigit(name[len(name)-1]) || name[len(name)-1] == '.') {
		name = name[:len(name)-1]
	}
	return slices.Contains(shells, name) || slices.Contains(interpreters, name)
}

// words returns p's command line. A title, such as Chrome's, has it all in one string.
func (p Process) words() []string {
	if len(p.Args) == 1 || len(p.Args) > 1 && p.Args[1] == "" {
		return split(p.Args[0], ' ')
	}
	return p.Args
}

// has reports whether p's command line has one of flags, alone or with "=value".
func (p Process) has(flags ...string) bool {
	return slices.ContainsFunc(p.words(), func(word string) bool { return slices.Contains(flags, split(word, '=')[0]) })
}

// PlainName is a path's last element, without what Windows disregards.
func PlainName(path string) string {
	const windows = runtime.GOOS == "windows"
	start := len(path)
	for start > 0 && path[start-1] != '/' && (!windows || path[start-1] != '\\') {
		start--
	}
	name := path[start:]
	if windows {
		name = lower(name)
		if stem := len(name) - len(".exe"); stem > 0 && name[stem:] == ".exe" {
			return name[:stem]
		}
	}
	return name
}

// Package strings is initialised too late for a helper, so these stand in for it.

func hasPrefix(text, prefix string) bool {
	return len(text) >= len(prefix) && text[:len(prefix)] == prefix
}
func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func split(text string, separator byte) (parts []string) {
	start := 0
	for i := range len(text) {
		if text[i] == separator {
			parts, start = append(parts, text[start:i]), i+1
		}
	}
	return append(parts, text[start:])
}

func lower(text string) string {
	letters := []byte(text)
	for i, c := range letters {
		if 'A' <= c && c <= 'Z' {
			letters[i] += 'a' - 'A'
		}
	}
	return string(letters)
}
