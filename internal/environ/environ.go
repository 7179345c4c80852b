// Package environ edits lists of NAME=value entries by the system's rules:
// names ignore case on Windows and nowhere else, and the last entry wins.
package environ

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"

	"github.com/goproctree/go-proctree/internal/early/marker"
)

// Key returns the form of name under which equal names compare equal.
func Key(name string) string {
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}

// Split divides an entry at its equals sign. A leading one belongs to the name,
// as in Windows's "=C:=C:\dir".
func Split(entry string) (name, value string, ok bool) {
	if entry == "" {
		return "", "", false
	}
	i := strings.IndexByte(entry[1:], '=') + 1
	if i == 0 {
		return entry, "", false
	}
	return entry[:i], entry[i+1:], true
}

// Get returns the value of name in env.
func Get(env []string, name string) (value string, ok bool) {
	key := Key(name)
	for _, entry := range slices.Backward(env) {
		if n, v, ok := Split(entry); ok && Key(n) == key {
			return v, true
		}
	}
	return "", false
}

// Set returns a copy of env whose only entry for name has the given value.
func Set(env []string, name, value string) []string {
	key := Key(name)
	out := make([]string, 0, len(env)+1)
	for _, entry := range env {
		if n, _, _ := Split(entry); Key(n) != key {
			out = append(out, entry)
		}
	}
	return append(out, name+"="+value)
}

// Dedup returns a copy of env, never nil, with only the last entry for each
// name and no empty entry.
func Dedup(env []string) []string {
	out := make([]string, 0, len(env))
	seen := make(map[string]struct{}, len(env))
	for _, entry := range slices.Backward(env) {
		name, _, ok := Split(entry)
		names := len(seen)
		if ok {
			seen[Key(name)] = struct{}{}
		}
		if entry != "" && (!ok || len(seen) > names) {
			out = append(out, entry)
		}
	}
	slices.Reverse(out)
	return out
}

// NewToken returns a random 128-bit token to mark one tree.
func NewToken() string {
	// The generator is ChaCha8, seeded by the system. Package crypto/rand would
	// add to the start-up of every host, for a token that is no secret.
	return fmt.Sprintf("%016x%016x", rand.Uint64(), rand.Uint64())
}

// Mark returns env with tokens added to its marker. It leaves env unchanged.
func Mark(env []string, tokens string) []string {
	if tokens == "" {
		return env
	}
	value, _ := Get(env, marker.Variable)
	return Set(env, marker.Variable, marker.Merge(value, tokens))
}

// Unmark returns env without one token of its marker. It leaves env unchanged.
func Unmark(env []string, token string) []string {
	value, _ := Get(env, marker.Variable)
	if !marker.Contains(value, token) {
		return env
	}
	rest := slices.DeleteFunc(marker.Tokens(value), func(t string) bool { return t == token })
	if env = Set(env, marker.Variable, strings.Join(rest, ",")); len(rest) == 0 {
		return env[:len(env)-1]
	}
	return env
}
