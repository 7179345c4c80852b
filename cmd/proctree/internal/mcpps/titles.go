package mcpps

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goproctree/go-proctree/internal/mcpfile"
)

// title returns what p has written over its command line, or "".
func (p process) title() string {
	if p.program == "" || len(p.words) == 0 || family(p.words[0]) == family(p.program) || isShell(p.program) {
		return ""
	}
	// Linux shows the room that is left as empty words, and macOS fills it from the environment.
	if slices.ContainsFunc(p.words[1:], func(w string) bool { return strings.TrimSpace(w) != "" && !strings.Contains(w, "=") }) {
		return ""
	}
	return strings.TrimSpace(p.words[0])
}

// likenessOfTitle judges a process that has lost its command line by what is left:
// its program, its variables and the title itself.
func (s *server) likenessOfTitle(p process) likeness {
	l := s.line
	if len(l.words) == 0 || len(p.words) == 0 || p.program == "" {
		return unlike
	}
	title := p.title()
	switch {
	case title == "" && len(p.words) > 1 && family(p.words[0]) != family(p.program): // as after "exec -a"
		p.words = append([]string{p.program}, p.words[1:]...)
		return likeAtMost(l.likeness(p), likely)
	case title == "":
		return unlike
	case strings.HasPrefix(title, "npm "):
		return l.likenessOfNpm(title, p.dir)
	case !l.isRunBy(p.program):
		return unlike
	case !isInterpreter(p.program), s.setVariablesOf(p), s.isNamedIn(title):
		return likely
	}
	return similar
}

// likeAtMost also drops a mere similarity, which is worth nothing at second hand.
func likeAtMost(like, most likeness) likeness {
	if like == similar {
		return unlike
	}
	return min(like, most)
}

// likenessOfNpm knows that npm keeps its arguments in its title, but drops its
// options and puts *** for what looks like a secret.
func (l line) likenessOfNpm(title, dir string) likeness {
	var args []string
	switch stem(l.words[0]) {
	case "npm":
		args = l.words[1:]
	case "npx":
		args = append([]string{"exec"}, l.words[1:]...)
	default:
		return unlike
	}
	if mcpfile.SameFile(l.dir, dir) && title == strings.Join(append([]string{"npm"}, args...), " ") {
		return same
	}
	args = strings.Fields(strings.Join(args, " "))
	plain := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, "-") })
	shown := strings.Fields(strings.ReplaceAll(title, "***", wildcard))[1:]
	if len(shown) < min(len(plain), 2) && !slices.Contains(args, "--prefix") {
		return unlike
	}
	for _, word := range shown {
		i := slices.IndexFunc(args, func(arg string) bool { return match(word, arg) || match(arg, word) })
		if i < 0 {
			return unlike
		}
		args = args[i+1:]
	}
	return likely
}

// isRunBy reports whether program is l's own, or its interpreter.
func (l line) isRunBy(program string) bool {
	file := l.locate(l.words[0])
	target, _ := filepath.EvalSymlinks(file)
	runtime := map[string]string{"npx": "node", "npm": "node", "uvx": "python", "uv": "python"}[stem(l.words[0])]
	return slices.ContainsFunc([]string{l.words[0], target, cmp.Or(runtime, interpreterOf(head(file)))}, func(path string) bool {
		return path != "" && family(path) == family(program)
	})
}

// setVariablesOf reports whether p has the entry's variables, and there are some.
func (s *server) setVariablesOf(p process) bool {
	for name, value := range s.env {
		if !match(value, p.variable(name)) {
			return false
		}
	}
	for _, value := range s.env {
		if strings.Trim(value, wildcard) != "" {
			return true
		}
	}
	return false
}

// isNamedIn reports whether title has the name of the entry, or of its script or package.
func (s *server) isNamedIn(title string) bool {
	names := []string{s.Name}
	if i := slices.IndexFunc(s.words, func(w string) bool {
		return !isInterpreter(w) && !strings.HasPrefix(w, "-") && !slices.Contains([]string{"npx", "uvx"}, stem(w))
	}); i >= 0 {
		base := mcpfile.BaseName(withoutVersion(s.words[i]))
		names = append(names, strings.TrimSuffix(base, filepath.Ext(base)))
	}
	return slices.ContainsFunc(names, func(name string) bool {
		name = strings.ToLower(name)
		telling := len(name) > 2 && !slices.Contains([]string{"server", "index", "main", "app", "cli", "run"}, name)
		return telling && strings.Contains(strings.ToLower(title), name)
	})
}
