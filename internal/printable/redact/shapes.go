package redact

import "strings"

// A scanner reads a text once, name by name, and looks at what stands around each.
// It does not parse, because the text may be a command line, a script, JSON or a
// sentence, or any of them quoted inside another, with quotes that do not pair.
//
// It never returns to a value that it has read, which keeps its time linear.
type scanner struct {
	text     string
	next     int               // all before this has been read
	urlEnd   int               // of the latest URL
	previous string            // the name before the current one
	programs map[string]string // for each of secretFlags, the program that was named with it
	found    []span
}

// findShapes returns the secrets that are known by their place or shape.
func findShapes(text string) []span {
	s := scanner{text: text, programs: map[string]string{}}
	for s.next < len(text) {
		start := s.next
		s.next = s.skip(start, isNameByte)
		switch rest := text[start:]; {
		case s.next > start:
			name := text[start:s.next]
			s.read(name, start)
			s.previous = name
		case strings.HasPrefix(rest, "&&"): // another command follows
			clear(s.programs)
			s.next += len("&&")
		case strings.HasPrefix(rest, `\n`), strings.HasPrefix(rest, `\t`):
			s.next += len(`\n`)
		default:
			s.next++
		}
	}
	return s.found
}

// read looks for a secret in or after the name that begins at start.
func (s *scanner) read(name string, start int) {
	end := s.next
	rest := s.text[end:]
	switch {
	case strings.HasPrefix(rest, "://"):
		s.url(name, end+len("://"))
	case name == "PWD" && strings.HasPrefix(rest, "=/"): // the directory, and not ODBC's password
	case strings.HasSuffix(s.text[:start], "@") && oneOf(name, "tcp", "unix") && strings.HasPrefix(rest, "("): // MySQL's user:password@tcp(host)
		before := strings.LastIndexAny(s.text[:start], blanks+`"'(`)
		s.password(before+1, start-len("@"))
	case isToken(name), start < s.urlEnd && at(s.text, start-1) == '/' && isOpaque(name):
		s.hide(start, end)
	case name == "KEY-----" && s.previous == "PRIVATE":
		s.hide(s.value(end, name))
		s.next = s.skip(s.next, isNameByte) // the closing marker
	case s.programFlag(name, start):
	case isSecretName(name) && s.named(name, start):
	case oneOf(name, "Bearer", "bearer", "Basic") && at(s.text, end) == ' ':
		s.hideIfRandom(end + 1)
	case isBlank(at(s.text, end+len(s.quoteAt(end)))):
		program := strings.TrimSuffix(name, ".exe")
		for _, flag := range secretFlags[program] {
			s.programs[flag] = program
		}
	}
}

// url hides the password in the authority that begins at start, and a user that is a token.
func (s *scanner) url(scheme string, start int) {
	end := start
	for !isBlank(at(s.text, end)) && s.text[end] != '"' && !strings.HasPrefix(s.text[end:], "://") {
		end++
	}
	s.urlEnd = end
	rest := s.text[start:end]
	authority, _, _ := strings.Cut(rest, "/")
	if host, _, _ := strings.Cut(authority, "?"); isDigit(at(host, len(host)-1)) && !has(host[strings.LastIndexByte(host, ':')+1:], isLetter) {
		authority = host // a port, and a query
	}
	userEnd := strings.LastIndexByte(authority, '@')
	if _, port, _ := strings.Cut(authority, ":"); userEnd < 0 && has(port, isLetter) && port[0] != '$' && authority[0] != '[' {
		userEnd = strings.LastIndexByte(rest, '@') // it is no port, but a password with a slash
	}
	if userEnd < 0 || strings.HasPrefix(rest[userEnd:], "@sha256:") {
		return
	}
	const longName = 16
	user, password, _ := strings.Cut(rest[:userEnd], ":")
	if len(user) >= longName && looksRandom(user) || password == "" && strings.HasPrefix(scheme, "http") {
		s.hide(start, start+len(user))
	}
	s.password(start, start+userEnd)
}

// password hides the second part of user:password.
func (s *scanner) password(start, end int) {
	if colon := strings.IndexByte(s.text[start:end], ':'); colon >= 0 {
		s.hide(start+colon+1, end)
	}
	s.next = max(s.next, end)
}

// curlSwitches may come before the u in one word, as in "curl -fsSu".
const curlSwitches = "fsSkLvi"

// programFlag reads one of secretFlags with its value, if name is one.
func (s *scanner) programFlag(name string, nameStart int) bool {
	flag := name
	if !strings.HasPrefix(name, "--") {
		flag = name[:min(len(name), len("-p"))]
		if name[0] == '-' && strings.TrimLeft(name[1:], curlSwitches) == "u" {
			flag, nameStart = "-u", s.next-len("-u")
		}
	}
	program := s.programs[flag]
	if program == "" {
		return false
	}
	i, closer := nameStart+len(flag), s.quoteBefore(nameStart)
	switch c := at(s.text, i); {
	case isBlank(c) && (strings.HasPrefix(program, "mysql") || strings.HasPrefix(program, "mariadb")):
		return true // it asks for the password
	case isBlank(c):
		i = s.skipGap(i)
		closer = s.argumentAt(i)
	case c == '=':
		i++
	}
	start, end := s.value(i, closer)
	switch value := s.text[start:end]; {
	case strings.Contains(value, ":") && strings.Trim(value, "0123456789.:") == "": // "docker run --name mysql -p3306:3306"
	case program != "curl":
		s.hide(start, end)
		delete(s.programs, flag) // as in "sshpass -p SECRET ssh -p 22"
	case flag == "-b":
		s.hide(start, end)
	case strings.HasSuffix(value, ":") || at(s.text, end) == ':': // the user is a token
		s.hide(start, start+len(strings.TrimSuffix(value, ":")))
	default:
		s.password(start, end)
	}
	s.next = max(s.next, end)
	return true
}

// named reads the value that a secret's name is given, if it is given one.
func (s *scanner) named(name string, nameStart int) bool {
	opener, closer := s.quoteBefore(nameStart), s.quoteAt(s.next)
	afterName := s.next + len(closer)
	sign := s.skip(afterName, isSpace)
	value := s.skip(sign+1, isSpace)
	switch c := at(s.text, sign); {
	case c == '=' && sign == s.next:
		s.assigned(name, nameStart, opener)
	case (c == '=' || c == ':') && s.quoteAt(value) != "": // JSON and its kin
		s.hide(s.value(value, ""))
	case c == ':' && closer != "" && isDigit(at(s.text, value)):
		s.hide(value, s.skip(value, isDigit))
	case c == ':' && sign == s.next && s.isHeader(name, nameStart, value > sign+1):
		s.header(value, opener)
	case c == '=', c == ':' && at(s.text, nameStart-1) != '/' && value > sign+1: // YAML, or a sentence
		s.hideIfRandom(value)
	case name[0] == '-' || s.previous == "set":
		s.flagValue(afterName, closer != "")
	default:
		return false
	}
	return true
}

// assigned reads the value of NAME=value. An argument that begins so is all value,
// spaces included, unless it is a script.
func (s *scanner) assigned(name string, nameStart int, opener string) {
	afterFlag := strings.HasPrefix(s.previous, "-")
	isScript := oneOf(s.previous, "-c", "-lc", "-ec", "-xc", "-exc", "-euc", "--with")
	if name[0] != '-' && (isScript || opener != argEnd && !afterFlag && s.previous != "env") {
		opener = ""
	}
	if c := at(s.text, nameStart-1); c == '?' || c == '&' {
		s.hide(s.next+1, s.wordEnd(s.next+1, "&"))
		return
	}
	s.hide(s.value(s.skipScheme(s.next+1), opener))
}

// isHeader tells "X-Token: abc" from "bad token: expired" and "npm run auth:dev".
// Windows's /password:abc and -Password:abc are read as headers too.
func (s *scanner) isHeader(name string, nameStart int, spaced bool) bool {
	lower := strings.ToLower(name)
	switch {
	case oneOf(s.previous, "-H", "--header", "--headers"), strings.HasPrefix(name, "-H"):
		return true
	case strings.HasPrefix(lower, "x-"), oneOf(lower, "authorization", "proxy-authorization", "cookie", "set-cookie"):
		return true
	case spaced:
		return s.quoteBefore(nameStart) != ""
	}
	return name[0] == '-' || at(s.text, nameStart-1) == '/' && isBlank(at(s.text, nameStart-2))
}

func (s *scanner) header(i int, closer string) {
	start, end := s.value(s.skipScheme(i), closer)
	for closer == "" && end > start && (strings.HasPrefix(s.text[end:], "; ") || strings.HasPrefix(s.text[end:], ", ")) {
		end = s.wordEnd(end+len("; "), "") // a list of cookies, or of a digest's fields
	}
	s.hide(start, end)
}

// flagValue reads the word after a flag, which may be the next in a JSON list.
func (s *scanner) flagValue(i int, quoted bool) {
	if quoted && at(s.text, i) == ',' {
		i++
	} else if s.skipGap(i) == i {
		return
	}
	i = s.skipGap(i)
	switch c := at(s.text, i); {
	case strings.HasPrefix(s.text[i:], "--"):
	case c == '-': // another flag, or base64
		s.hideIfRandom(i)
	case s.argumentAt(i) != "" || !strings.ContainsRune("<>|&(", rune(c)):
		s.hide(s.value(s.skipScheme(i), s.argumentAt(i)))
	}
}

// skipScheme leaves the "Bearer" of a credential to be read.
func (s *scanner) skipScheme(i int) int {
	end := s.skip(i, isLetter)
	if at(s.text, end) == ' ' && oneOf(strings.ToLower(s.text[i:end]), "bearer", "basic", "token", "digest", "negotiate", "ntlm", "apikey", "bot") {
		return s.skip(end, isSpace)
	}
	return i
}

func (s *scanner) hideIfRandom(start int) {
	if end := s.wordEnd(start, ""); looksRandom(s.text[start:end]) {
		s.hide(start, end)
	}
}

// hide takes text[start:end] for read, and for a secret unless it is plainly none.
func (s *scanner) hide(start, end int) {
	if value := s.text[start:end]; value != mask && !isHarmless(value) {
		s.found = append(s.found, span{start, end, mask})
	}
	s.next = max(s.next, end)
}
