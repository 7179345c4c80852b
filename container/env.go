package container

import (
	"slices"
	"strings"
)

var envSwitches = switches{"i", "ignore-environment"}

// skipEnv reads "env [FLAG...] [NAME=VALUE...] COMMAND", and returns the index
// of the command. It refuses a flag that it does not know to be safe to repeat
// for other calls of the client, such as -S.
func skipEnv(args []string) (commandAt int, ok bool) {
	flags, rest := envSwitches.parse(args[1:])
	for _, f := range flags {
		if !slices.Contains([]string{"i", "ignore-environment", "u", "unset", "C", "chdir"}, f.name) {
			return 0, false
		}
	}
	if len(rest) > 0 && rest[0] == "-" { // the old spelling of -i
		rest = rest[1:]
	}
	for len(rest) > 0 && strings.Contains(rest[0], "=") {
		rest = rest[1:]
	}
	return len(args) - len(rest), len(rest) > 0
}
