package dispatch

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"
	"golang.org/x/term"
)

// A completion script calls us with what has been typed and one more word. Package
// cli's word may be meant for the user's program, so our scripts have their own.
const (
	cliWord = "--generate-shell-completion"
	ownWord = "--generate-proctree-completion"
)

// completes reports whether args ask for completions, and returns them as cli
// must see them.
func completes(root *cli.Command, args []string) (bool, []string) {
	last := len(args) - 1
	if last > 0 && args[last] == ownWord {
		return true, append(slices.Clip(args[:last]), cliWord)
	}
	return last > 0 && args[last] == cliWord && (onlyOurWords(root, args[1:last]) || calledByTabKey()), args
}

// onlyOurWords reports whether each word is a subcommand or looks like a flag.
func onlyOurWords(c *cli.Command, words []string) bool {
	for _, word := range words {
		if !strings.HasPrefix(word, "-") {
			if c = c.Command(word); c == nil {
				return false
			}
		}
	}
	return true
}

// calledByTabKey recognises cli's own scripts for bash and fish, which a user may
// have saved. They must not run a command that is half typed.
func calledByTabKey() bool {
	stdout, errOut := os.Stdout.Stat()
	stderr, errErr := os.Stderr.Stat()
	null, errNull := os.Stat(os.DevNull)
	return errors.Join(errOut, errErr, errNull) == nil &&
		term.IsTerminal(int(os.Stdin.Fd())) && stdout.Mode()&fs.ModeNamedPipe != 0 && os.SameFile(stderr, null)
}

// ownScripts shows the completion command, and puts our word into its scripts.
func ownScripts(completion *cli.Command) {
	completion.Hidden = false
	for _, shell := range completion.Commands {
		render := shell.Action
		shell.Action = func(ctx context.Context, c *cli.Command) error {
			var script strings.Builder
			c.Root().Writer = &script
			if err := render(ctx, c); err != nil {
				return err
			}
			_, err := os.Stdout.WriteString(strings.ReplaceAll(script.String(), cliWord, ownWord))
			return err
		}
	}
}
