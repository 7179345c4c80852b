package mcpps

import (
	"slices"
	"strings"
)

// A shellCommand is one simple command of a script, without its redirections.
type shellCommand struct {
	words []string
	aside bool // it is in a pipeline or in the background
}

// splitScript reads as much of the shell's language as tells what a script runs.
// "$@" becomes args, and every other expansion a wildcard. Nothing is evaluated.
func splitScript(text string, args []string) []shellCommand {
	s := splitter{rest: text}
	for s.rest != "" {
		switch {
		case s.skip("\\\n"):
		case s.skip(" ", "\t", "\r"):
			s.endWord()
		case s.skip("&&", "||", ";", "\n", "(", ")"):
			s.endCommand(false)
		case s.skip(">&", "<&", "&>", ">", "<"):
			if strings.Trim(s.word.String(), "0123456789") == "" {
				s.inWord = false // a descriptor's number
			}
			s.endWord()
			s.redirected = true
		case s.skip("|"):
			s.endCommand(true)
			s.current.aside = true
		case s.skip("&"):
			s.endCommand(true)
		case !s.inWord && s.skip("#"):
			s.until("\n")
			s.endCommand(false)
		case !s.inWord && s.skip(`"$@"`, `"${@}"`, "$@", "$*"):
			s.current.words = append(s.current.words, args...)
		case !s.inWord && s.skip("~"):
			s.add(wildcard)
		case s.skip("'"):
			s.add(s.until("'"))
		case s.skip(`"`):
			for s.add(""); s.rest != "" && !s.skip(`"`); {
				s.character(`"$\` + "`")
			}
		default:
			s.character("")
		}
	}
	s.endCommand(false)
	return s.commands
}

type splitter struct {
	rest     string
	commands []shellCommand
	current  shellCommand

	word       strings.Builder
	inWord     bool // even an empty one
	redirected bool // the next word names a file
}

// skip takes the first of prefixes that the text begins with.
func (s *splitter) skip(prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) (found bool) {
		s.rest, found = strings.CutPrefix(s.rest, prefix)
		return found
	})
}

// until takes the text up to end, and end.
func (s *splitter) until(end string) (text string) {
	text, s.rest, _ = strings.Cut(s.rest, end)
	return text
}

// character takes an expansion or one byte. A backslash quotes the bytes in
// quotable, or if that is empty any.
func (s *splitter) character(quotable string) {
	const nameBytes = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_@*"
	switch {
	case s.skip("$("):
		for depth := 1; depth > 0 && s.rest != ""; depth-- {
			depth += strings.Count(s.until(")"), "(")
		}
	case s.skip("${"):
		s.until("}")
	case s.skip("`"):
		s.until("`")
	case s.skip("$"):
		s.rest = strings.TrimLeft(s.rest, nameBytes)
	default:
		if len(s.rest) > 1 && s.rest[0] == '\\' && (quotable == "" || strings.Contains(quotable, s.rest[1:2])) {
			s.rest = s.rest[1:]
		}
		s.add(s.rest[:1])
		s.rest = s.rest[1:]
		return
	}
	s.add(wildcard)
}

func (s *splitter) add(text string) {
	s.word.WriteString(text)
	s.inWord = true
}

func (s *splitter) endWord() {
	if s.inWord && !s.redirected {
		s.current.words = append(s.current.words, s.word.String())
	}
	s.redirected = s.redirected && !s.inWord
	s.word.Reset()
	s.inWord = false
}

// endCommand also drops the keywords and assignments in front of the program.
func (s *splitter) endCommand(aside bool) {
	s.endWord()
	words := s.current.words
	for len(words) > 0 && (strings.Contains(words[0], "=") || slices.Contains([]string{"then", "else", "do", "{", "}"}, words[0])) {
		words = words[1:]
	}
	if len(words) > 0 {
		s.commands = append(s.commands, shellCommand{words, aside || s.current.aside})
	}
	s.current, s.redirected = shellCommand{}, false
}
