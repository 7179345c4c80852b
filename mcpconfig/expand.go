package mcpconfig

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"

	"github.com/goproctree/go-proctree/internal/mcpfile"
)

const maxDefaultDepth = 8

// A syntax is the set of placeholders that a file's host knows.
type syntax int

const (
	commonSyntax   syntax = iota
	geminiSyntax          // also $VAR
	opencodeSyntax        // only {env:VAR} and {file:path}
	noSyntax
)

// literalOpening stands for "${". The customary "$${" is taken: it is a dollar
// sign before a placeholder.
const literalOpening = "${$}{"

var (
	// placeholder matches up to the closing brace, or to the start of a default.
	// Other text in ${ }, such as a shell script's ${1} or ${f%.txt}, is not ours.
	placeholder = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(
			`\$\{(?:(env|input|command|config|file|workspaceFolder):([^{}:-][^{}:]*)|([A-Za-z_][\w()]*|/))(\}|:-)` +
				`|\$(\w+)|` + regexp.QuoteMeta(literalOpening))
	})
	opencodePlaceholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{(env|file):([^}]+)\}`) })
)

// An expander replaces placeholders.
type expander struct {
	syntax    syntax
	workspace string
	fileDir   string
	lookupEnv func(name string) (string, bool)
	input     func(id string) (string, error)
	budget    *budget

	// serverEnv has the variables that the server can expand by itself.
	serverEnv map[string]string
}

// An unsetError names a variable that has no value.
type unsetError string

func (e unsetError) Error() string { return "the variable " + string(e) + " is not set" }

func (x expander) expand(text string) (string, error) {
	switch x.syntax {
	case noSyntax:
		return text, nil
	case opencodeSyntax:
		return x.expandOpencode(text)
	default:
		return x.expandAt(text, 0)
	}
}

// expandAt expands text that lies inside depth defaults.
func (x expander) expandAt(text string, depth int) (string, error) {
	if depth > maxDefaultDepth {
		return "", fmt.Errorf("defaults are nested deeper than %d", maxDefaultDepth)
	}
	home, text, err := x.cutHome(text)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	out.WriteString(home)
	for {
		m := placeholder().FindStringSubmatch(text)
		if m == nil {
			return out.String() + text, nil
		}
		before, after, _ := strings.Cut(text, m[0])
		var value string
		switch kind, name, bare := m[1], m[2]+m[3], m[5]; {
		case m[0] == literalOpening:
			value = "${"
		case bare != "":
			value = x.bareVariable(bare)
		case m[4] == ":-":
			value, after, err = x.valueOrDefault(kind, name, after, depth)
		default:
			value, err = x.value(kind, name)
			if _, own := x.serverEnv[name]; own && kind == "" && isUnset(err) {
				value, err = m[0], nil
			}
		}
		if err == nil {
			err = x.budget.spend(len(value))
		}
		if err != nil {
			return "", err
		}
		out.WriteString(before)
		out.WriteString(value)
		text = after
	}
}

// valueOrDefault takes the text after ":-", and returns what follows the default.
func (x expander) valueOrDefault(kind, name, text string, depth int) (value, rest string, err error) {
	end := closingBrace(text)
	if end < 0 {
		return "", "", fmt.Errorf("the default of %q has no closing }", name)
	}
	value, err = x.value(kind, name)
	if isUnset(err) || err == nil && value == "" {
		value, err = x.expandAt(text[:end], depth+1)
	}
	return value, text[end+1:], err
}

func isUnset(err error) bool {
	_, unset := errors.AsType[unsetError](err)
	return unset
}

// bareVariable replaces $name as Gemini CLI does: only if it is set.
func (x expander) bareVariable(name string) string {
	if x.syntax == geminiSyntax {
		if value, ok := x.lookupEnv(name); ok {
			return value
		}
	}
	return "$" + name
}

// expandOpencode follows opencode, where an unset variable is empty.
func (x expander) expandOpencode(text string) (string, error) {
	var err error
	text = opencodePlaceholder().ReplaceAllStringFunc(text, func(match string) (value string) {
		switch kind, name, _ := strings.Cut(match[1:len(match)-1], ":"); {
		case err != nil:
		case kind == "env":
			value, _ = x.lookupEnv(name)
			err = x.budget.spend(len(value))
		default:
			value, err = x.fileText(name)
		}
		return value
	})
	return text, err
}

func (x expander) fileText(name string) (string, error) {
	home, path, err := x.cutHome(name)
	if err != nil {
		return "", err
	}
	if x.budget.exhausted {
		return "", errOverBudget
	}
	data, err := readNamed(resolve(x.fileDir, home+path), name)
	if err == nil {
		err = x.budget.spend(len(data))
	}
	if err != nil {
		return "", err
	}
	src, fault := mcpfile.Decode(name, data)
	if fault != nil {
		return "", (*Error)(fault)
	}
	return strings.TrimSpace(string(src.Text)), nil
}

// cutHome returns the home directory if text begins with ~, and the rest of text.
func (x expander) cutHome(text string) (home, rest string, err error) {
	if text == "~" || len(text) > 1 && text[0] == '~' && os.IsPathSeparator(text[1]) {
		home, err = x.home()
		return home, text[1:], err
	}
	return "", text, nil
}

// closingBrace returns the index of the first } that closes no { in text, or -1.
func closingBrace(text string) int {
	open := 0
	for i := range len(text) {
		switch text[i] {
		case '{':
			open++
		case '}':
			if open == 0 {
				return i
			}
			open--
		}
	}
	return -1
}

func (x expander) value(kind, name string) (string, error) {
	switch kind {
	case "":
		return x.named(name)
	case "env":
		return x.variable(name)
	case "input":
		return x.input(name)
	}
	return "", fmt.Errorf("${%s:...} has a meaning only inside the editor; use a variable or an input", kind)
}

func (x expander) named(name string) (string, error) {
	switch name {
	case "workspaceFolder", "workspaceRoot":
		return x.workspace, nil
	case "workspaceFolderBasename":
		return filepath.Base(x.workspace), nil
	case "userHome":
		return x.home()
	case "pathSeparator", "/":
		return string(filepath.Separator), nil
	case "CLAUDE_PLUGIN_ROOT":
		if _, set := x.lookupEnv(name); !set {
			return strings.TrimSuffix(x.fileDir, string(filepath.Separator)+".claude-plugin"), nil
		}
	}
	return x.variable(name)
}

func (x expander) variable(name string) (string, error) {
	value, ok := x.lookupEnv(name)
	if !ok {
		return "", unsetError(name)
	}
	return value, nil
}

func (x expander) home() (string, error) {
	name := mcpfile.HomeVariable(runtime.GOOS)
	if home, _ := x.lookupEnv(name); home != "" {
		return home, nil
	}
	return "", unsetError(name)
}
