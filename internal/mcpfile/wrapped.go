package mcpfile

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// BaseName returns the last element of a path of any system.
func BaseName(path string) string { return path[strings.LastIndexAny(path, `/\`)+1:] }

// IsProctree reports whether a path names the proctree command, perhaps with a
// version or a system in its name.
func IsProctree(path string) bool {
	return strings.Contains(strings.ToLower(BaseName(path)), "proctree")
}

// IsAbsolute reports whether a path is absolute as some system would itself write it.
func IsAbsolute(path string) bool {
	return strings.HasPrefix(path, "/") || strings.HasPrefix(path, `\\`) || len(path) > 1 && strings.HasPrefix(path[1:], `:\`)
}

// HasMoved reports whether an entry gives its wrapper an absolute path at which no program is.
func HasMoved(wrapper string) bool {
	_, err := exec.LookPath(wrapper)
	return err != nil && (IsAbsolute(wrapper) || filepath.IsAbs(wrapper))
}

// Wrapped reports whether a command line runs a server behind "proctree mcp run",
// and gives the index of the server's own command. That is 0 if flags with no "--"
// after them hide where it begins.
func Wrapped(words []string) (server int, wrapped bool) {
	mcp := slices.Index(words, "mcp")
	if mcp < 1 || mcp+2 >= len(words) || words[mcp+1] != "run" || !IsProctree(words[0]) || slices.Contains(words[:mcp], "run") {
		return 0, false
	}
	isFlag := func(i int) bool { return strings.HasPrefix(words[i], "-") }
	if !isFlag(mcp + 2) {
		return mcp + 2, true
	}
	for i := mcp + 2; i+1 < len(words); i++ {
		if words[i] == "--" {
			return i + 1, true
		}
		if !isFlag(i) && (!isFlag(i-1) || takesNoValue(words[i-1])) {
			break // not a flag's value, so a later "--" is the server's
		}
	}
	return 0, true
}

// takesNoValue reports whether a flag of "mcp run" is complete without the next word.
func takesNoValue(flag string) bool {
	return strings.Contains(flag, "=") ||
		slices.Contains([]string{"on-demand", "keep-nothing", "keep-container", "log-json"}, strings.TrimLeft(flag, "-"))
}

// WrapperVariable holds a wrapped entry's words, up to the server's program, as JSON.
// Codex lets another file replace an entry's arguments, and the wrapper's with them, but
// it keeps the entry's variables.
const WrapperVariable = "PROCTREE_WRAPPER"

// Rewrapped puts back the words that a command line has lost, given the value of
// [WrapperVariable]. Any other command line is returned as it is.
func Rewrapped(words []string, variable string) []string {
	var wrapper []string
	if variable == "" || json.Unmarshal([]byte(variable), &wrapper) != nil || len(wrapper) == 0 || !SamePath(words[0], wrapper[0]) {
		return words
	}
	if server, _ := Wrapped(words); server > 0 && words[server-1] == "--" {
		return words
	}
	return append(wrapper, words[1:]...)
}
