package redact

import "strings"

// blanks end a word.
const blanks = " \t\r\n" + argEnd

func isBlank(c byte) bool { return strings.IndexByte(blanks, c) >= 0 }
func isSpace(c byte) bool { return c == ' ' || c == '\t' }

// value returns the extent of the value at i. It runs up to closer, if it is inside
// an argument or quotes, and is otherwise a quoted string or a word.
func (s *scanner) value(i int, closer string) (start, end int) {
	if quote := s.quoteAt(i); closer == "" && quote != "" {
		i, closer = i+len(quote), quote
	}
	switch {
	case strings.HasPrefix(s.text[i:], mask): // the text has been redacted before
		return i, i + len(mask)
	case closer == "":
		return i, s.wordEnd(i, "")
	}
	const shellApostrophe = `'\''`
	for end = i; end < len(s.text) && s.text[end] != argEnd[0]; end++ {
		switch rest := s.text[end:]; {
		case strings.HasPrefix(rest, shellApostrophe):
			end += len(shellApostrophe) - 1
		case strings.HasPrefix(rest, closer) && at(s.text, end-1) != '\\':
			return i, end
		}
	}
	return i, end
}

// wordEnd returns where the word at start ends: at a blank, a closing quote or one
// of stops, and before any punctuation there.
func (s *scanner) wordEnd(start int, stops string) int {
	end := start
	for ; end < len(s.text); end++ {
		c := s.text[end]
		escapedSpace := c == ' ' && at(s.text, end-1) == '\\'
		if isBlank(c) && !escapedSpace || isQuote(c) && !isAlphanumeric(at(s.text, end+1)) || strings.IndexByte(stops, c) >= 0 {
			break
		}
	}
	return start + len(strings.TrimRight(s.text[start:end], `\;,:)`))
}

// mostEscapes is the backslashes before a quote that has been quoted three times.
const mostEscapes = 7

// quoteAt returns the quote at i with the backslashes that escape it, or "".
func (s *scanner) quoteAt(i int) string {
	for end := i; end <= i+mostEscapes; end++ {
		if c := at(s.text, end); isQuote(c) {
			return s.text[i : end+1]
		} else if c != '\\' {
			break
		}
	}
	return ""
}

// quoteBefore returns what opens the quotes or the argument that begins at i, or "".
func (s *scanner) quoteBefore(i int) string {
	if !isQuote(at(s.text, i-1)) {
		return s.argumentAt(i)
	}
	start := i - 1
	for start >= i-mostEscapes && at(s.text, start-1) == '\\' {
		start--
	}
	return s.text[start:i]
}

// argumentAt returns argEnd if an argument begins at i, or "".
func (s *scanner) argumentAt(i int) string {
	if at(s.text, i-1) == argEnd[0] {
		return argEnd
	}
	return ""
}

// skipGap returns where the next argument or word begins.
func (s *scanner) skipGap(i int) int {
	if at(s.text, i) == argEnd[0] {
		return i + 1
	}
	return s.skip(i, isSpace)
}

func (s *scanner) skip(i int, test func(byte) bool) int {
	for i < len(s.text) && test(s.text[i]) {
		i++
	}
	return min(i, len(s.text))
}
