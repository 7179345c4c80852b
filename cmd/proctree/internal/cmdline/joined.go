package cmdline

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v3"
)

// splitJoined returns a command line with each -k5 written as -k=5, since cli does
// not read a value that is joined to a one-letter flag. It changes nothing from the
// first operand on, which may be the user's program.
func splitJoined(root *cli.Command, args []string) []string {
	args = slices.Clone(args)
	command, known := root, root.Flags
	for i := 1; i < len(args) && args[i] != "--"; i++ {
		word, isFlag := strings.CutPrefix(args[i], "-")
		if !isFlag || word == "" {
			if command = command.Command(args[i]); command == nil {
				break
			}
			known = slices.Concat(command.Flags, known)
			continue
		}
		name, _, hasValue := strings.Cut(strings.TrimPrefix(word, "-"), "=")
		switch flag := named(known, name); {
		case takesValue(flag) && !hasValue:
			i++
		case flag == nil && takesValue(named(known, word[:1])):
			args[i] = "-" + word[:1] + "=" + word[1:]
		}
	}
	return args
}

func named(flags []cli.Flag, name string) cli.Flag {
	for _, flag := range flags {
		if slices.Contains(flag.Names(), name) {
			return flag
		}
	}
	return nil
}

func takesValue(flag cli.Flag) bool {
	described, ok := flag.(cli.DocGenerationFlag)
	return ok && described.TakesValue()
}
