package mcpps

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goproctree/go-proctree/internal/mcpfile"
)

const (
	maxExecs   = 3        // how many scripts in a row are followed
	maxScript  = 64 << 10 // a longer file is no wrapper
	maxChoices = 8        // of a script's execs
)

// A successor is a command line that a shell or script replaces itself with.
type successor struct {
	line
	guessed bool // the script has other execs, or a word is not known
	moved   bool // the script has changed directory, perhaps not to dir
}

// certainty is the most that a match with p can prove.
func (n successor) certainty(p process) likeness {
	if n.guessed || n.moved && !mcpfile.SameFile(n.dir, p.dir) {
		return likely
	}
	return same
}

// successorsOf reads the shell code that l runs, if any, and follows its execs.
func successorsOf(l line, depth int) (found []successor) {
	text, args, file := shellCode(l)
	if text == "" || depth == 0 {
		return nil
	}
	execs := findExecs(splitScript(text, args), l.dir, file)
	for _, n := range execs[:min(len(execs), maxChoices)] {
		spellings := [][]string{n.words}
		if beside := besideScript(n.words, file); !slices.Equal(beside, n.words) {
			spellings = append(spellings, beside)
		}
		for _, n.words = range spellings {
			n.guessed = len(execs) > 1 || strings.Contains(strings.Join(n.words, ""), wildcard)
			found = append(found, n)
			for _, next := range successorsOf(n.line, depth-1) {
				next.guessed, next.moved = next.guessed || n.guessed, next.moved || n.moved
				found = append(found, next)
			}
		}
	}
	return found
}

// findExecs takes the commands of file, or of "sh -c", whose last command needs no exec.
func findExecs(commands []shellCommand, dir, file string) (execs []successor) {
	moved := false
	for i, c := range commands {
		words := c.words
		switch {
		case words[0] == "cd" || words[0] == "pushd":
			dir, moved = destination(words[len(words)-1], dir, file), true
			continue
		case c.aside:
			continue
		case words[0] == "exec" && len(words) > 3 && words[1] == "-a":
			words = words[3:]
		case words[0] == "exec":
			words = words[1:]
		case file != "" || i < len(commands)-1:
			continue
		}
		if words, _ = withoutLaunchers(words); len(words) > 0 {
			execs = append(execs, successor{line: line{words, dir}, moved: moved})
		}
	}
	return execs
}

// destination returns where cd leads from dir, or "".
func destination(to, dir, file string) string {
	switch to = besideScript([]string{to}, file)[0]; {
	case to == wildcard && file != "":
		return filepath.Dir(file)
	case filepath.IsAbs(to):
		return to
	case dir == "" || strings.Contains(to, wildcard):
		return ""
	}
	return filepath.Join(dir, to)
}

// besideScript takes "$DIR/name" to begin with the script's own directory, where
// that holds such a file.
func besideScript(words []string, file string) []string {
	words = slices.Clone(words)
	for i, word := range words {
		if rest, found := strings.CutPrefix(word, wildcard+"/"); found && file != "" {
			path := filepath.Dir(file) + "/" + rest
			if _, err := os.Stat(path); err == nil {
				words[i] = path
			}
		}
	}
	return words
}

// shellCode returns the code that l gives to a shell, the code's arguments, and
// the file that holds it unless it follows -c.
func shellCode(l line) (text string, args []string, file string) {
	if !isShell(l.words[0]) {
		file = l.locate(l.words[0])
		if text = head(file); !isShell(interpreterOf(text)) {
			return "", nil, ""
		}
		return text, l.words[1:], file
	}
	inline := false
	for i, word := range l.words[1:] {
		switch rest := l.words[i+2:]; {
		case strings.HasPrefix(word, "-"):
			inline = inline || !strings.HasPrefix(word, "--") && strings.Contains(word, "c")
		case inline:
			return word, rest[min(1, len(rest)):], "" // the first is $0
		default:
			file = l.resolve(word)
			return head(file), rest, file
		}
	}
	return "", nil, ""
}

// locate finds a program as well as can be done without its host's PATH.
func (l line) locate(program string) string {
	if strings.ContainsAny(program, `/\`) {
		return l.resolve(program)
	}
	path, _ := exec.LookPath(program) // "" has no head
	return path
}

func (l line) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	path, _ = filepath.Abs(filepath.Join(l.dir, path))
	return path
}

// head returns the start of a text file, or "".
func head(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	text, _ := io.ReadAll(io.LimitReader(f, maxScript)) // a part serves as well
	if bytes.IndexByte(text, 0) >= 0 {
		return ""
	}
	return string(text)
}

// interpreterOf returns the program in a script's #! line, or "".
func interpreterOf(text string) string {
	first, _, _ := strings.Cut(text, "\n")
	if first, isScript := strings.CutPrefix(first, "#!"); isScript {
		for _, word := range strings.Fields(first) {
			if stem(word) != "env" && word[0] != '-' {
				return word
			}
		}
	}
	return ""
}
