// Package marker defines the environment variable by which members that have
// left their group are recognised.
//
// Its value lists one random token for each enclosing tree, outermost first.
// Helper processes use this package, so it may import only what package helper
// may.
package marker

import "slices"

// Variable is the name of the environment variable.
const Variable = "PROCTREE_MARKER"

const separator = ','

// Contains reports whether token is one of the tokens in value.
func Contains(value, token string) bool {
	for value != "" {
		var first string
		if first, value = cut(value, separator); first == token && token != "" {
			return true
		}
	}
	return false
}

// Merge returns value followed by those tokens of more that it lacks.
func Merge(value, more string) string {
	for more != "" {
		var token string
		token, more = cut(more, separator)
		switch {
		case token == "" || Contains(value, token):
		case value == "":
			value = token
		default:
			value += string(separator) + token
		}
	}
	return value
}

// Find returns the variable's value in a block of NUL-terminated assignments.
func Find(block []byte) string {
	const prefix = Variable + "="
	start := 0
	for i, b := range block {
		if b != 0 {
			continue
		}
		if entry := block[start:i]; len(entry) >= len(prefix) && string(entry[:len(prefix)]) == prefix {
			return string(entry[len(prefix):])
		}
		start = i + 1
	}
	return ""
}

func cut(value string, at byte) (first, rest string) {
	for i := range len(value) {
		if value[i] == at {
			return value[:i], value[i+1:]
		}
	}
	return value, ""
}

// Tokens returns the tokens in value.
func Tokens(value string) (tokens []string) {
	for value != "" {
		var token string
		token, value = cut(value, separator)
		tokens = append(tokens, token)
	}
	return tokens
}

// CgroupPrefix and a tree's token make the name of its cgroup.
const CgroupPrefix = "proctree-"

// OfCgroup returns, as a marker, the tokens of the trees along a cgroup's path.
func OfCgroup(path string) (value string) {
	for path != "" {
		var name string
		name, path = cut(path, '/')
		if n := len(CgroupPrefix); len(name) > n && name[:n] == CgroupPrefix && isToken(name[n:]) {
			value = Merge(value, name[n:])
		}
	}
	return value
}

// isToken is false of what follows the prefix in a host's leaf or a systemd scope.
func isToken(text string) bool {
	return !slices.ContainsFunc([]byte(text), func(b byte) bool { return b == '-' || b == '.' })
}
