package mcpps

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goproctree/go-proctree/internal/mcpfile"
)

// A launch is the command line of npx or uvx, taken apart. Neither stays in the
// process table as it was written, and either may die before its server.
type launch struct {
	target  string   // a package, perhaps with a version, or a program in one
	args    []string // the server's own
	pkg     string   // without a version
	program string
}

// parseLaunch takes the runner's arguments. An option of the runner's that takes a
// value and is not known here only makes the server unrecognisable.
func parseLaunch(args []string) (l launch, ok bool) {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		option, value, joined := strings.Cut(args[0], "=")
		args = args[1:]
		valued := []string{"-p", "--package", "--from", "--python", "--with", "--registry", "--index", "--index-url", "--directory"}
		if !joined && len(args) > 0 && slices.Contains(valued, option) {
			value, args = args[0], args[1:]
		}
		if option == "--package" || option == "-p" || option == "--from" {
			l.pkg = withoutVersion(value)
		}
	}
	if len(args) == 0 || args[0] == "" || strings.Contains(args[0], wildcard) {
		return l, false
	}
	l.target, l.args = args[0], args[1:]
	l.program = mcpfile.BaseName(withoutVersion(l.target))
	if l.pkg == "" {
		l.pkg = withoutVersion(l.target)
	}
	return l, l.program != ""
}

// withoutVersion spares the @ of a scope.
func withoutVersion(spec string) string {
	if i := strings.IndexAny(spec[min(1, len(spec)):], "@=<>~["); i >= 0 {
		return spec[:1+i]
	}
	return spec
}

// likenessOfPackage recognises what npx or uvx turns into, and what it starts. Dir
// is the process's working directory.
func (l line) likenessOfPackage(words []string, dir string) likeness {
	runner, args := stem(l.words[0]), l.words[1:]
	if runner == "npm" && len(args) > 0 && (args[0] == "exec" || args[0] == "x") {
		runner, args = "npx", args[1:]
	}
	if runner != "npx" && runner != "uvx" {
		return unlike
	}
	run, ok := parseLaunch(args)
	switch program := stem(words[0]); {
	case !ok:
		return unlike
	case runner == "npx" && run.isNpmTitle(words),
		runner == "npx" && program == "npx-cli.js" && matchAll(args, words[1:]),
		runner == "uvx" && program == "uv" && len(words) > 3 && words[1] == "tool" && matchAll(args, words[3:]):
		return same
	case !matchAll(run.args, words[1:]):
		return unlike
	case runner == "npx" && run.isInNpmPackage(words[0], dir),
		runner == "uvx" && program == stem(run.program) && isInUvCache(words[0]):
		return same
	case strings.Contains(program, stem(run.program)):
		return similar
	}
	return unlike
}

// isNpmTitle recognises the line that npm writes over its arguments.
func (l launch) isNpmTitle(words []string) bool {
	title := strings.TrimSpace(strings.Join(words, " "))
	want := strings.Join(append([]string{"npm exec", l.target}, l.args...), " ")
	// On macOS the line is one word, and the environment follows it.
	return match(want, title) || match(want, strings.TrimSpace(words[0]))
}

// isInNpmPackage reports whether script is, or links to, a program of the package.
func (l launch) isInNpmPackage(script, dir string) bool {
	if !filepath.IsAbs(script) {
		if dir == "" {
			return false
		}
		script = filepath.Join(dir, script)
	}
	target, err := filepath.EvalSymlinks(script)
	if err != nil {
		return false
	}
	_, inside, found := strings.Cut(filepath.ToSlash(target), "/node_modules/"+l.pkg+"/")
	return found && !strings.Contains(inside, "node_modules/")
}

// isInUvCache reports whether program belongs to an environment that uv made for a
// tool, and not to a project's.
func isInUvCache(program string) bool {
	env := filepath.Dir(filepath.Dir(program))
	settings, _ := os.ReadFile(filepath.Join(env, "pyvenv.cfg")) // without it, it is no environment
	store := filepath.Base(filepath.Dir(env))
	return filepath.IsAbs(program) && bytes.Contains(append([]byte("\n"), settings...), []byte("\nuv = ")) &&
		(strings.HasPrefix(store, "archive-v") || store == "tools")
}
