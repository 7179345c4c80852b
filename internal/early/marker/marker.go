// Package marker defines the environment variable by which members that have
// left their group are recognised.
//
// Its value lists one random token for each enclosing tree, outermost first.
// Helper processes use this package, so it may import only what package helper
// may.
package marker

// Variable is the name of the environment variable.
const Variable = "PROCTREE_MARKER"

const separator = ','

// Contains reports whether token is one of the tokens in value.
func Contains(value, token string) bool {
	for value != "" {
		var first string
		if first, value = cut(value); first == token && token != "" {
			return true
		}
	}
	return false
}

// Merge returns value followed by those tokens of more that it lacks.
func Merge(value, more string) string {
	for more != "" {
		var token string
		token, more = cut(more)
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

func cut(value string) (first, rest string) {
	for i := range len(value) {
		if value[i] == separator {
			return value[:i], value[i+1:]
		}
	}
	return value, ""
}
