//go:build unix

package run

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/goproctree/go-proctree/container"
	"github.com/goproctree/go-proctree/internal/early/cleanup"
	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/internal/environ"
	"github.com/goproctree/go-proctree/proctree"
)

// Only the shell knows a client's words, directory and environment, and only after
// the tree has started. So "proctree tie LABEL FILE" goes in front of the client.
// It adds the label, and writes to the file a script that calls the same client in
// the same way. The tree's clean-up has that script as its client.
const tieName = "tie"

// tie gives shell the clean-up of one client, and returns the words to put in front of that.
func tie(shell *proctree.Cmd, script string) (words string, err error) {
	c := cleanup.Container{
		Label:  "proctree.tree=" + environ.NewToken(),
		Grace:  max(cmp.Or(shell.Grace, proctree.DefaultGrace), 0),
		Remove: true, // the script knows better
	}
	tree := engine.Of(shell)
	tree.Containers = append(tree.Containers, c.Command("/usr/bin/env", "-i", "/bin/sh", script))
	shell.Cleanup = append(slices.Clip(shell.Cleanup), proctree.Cleanup{Args: []string{"/bin/sh", "-c", `command -p rm -f -- "$0"`, script}})
	self, err := os.Executable()
	return quote(self, tieName, c.Label, script), err
}

// longestStopTimeout returns the grace that the clients in line ask for, or 0. It must be known
// before the shell starts, so only a number that is written out counts.
func longestStopTimeout(line string) (grace time.Duration) {
	for _, match := range regexp.MustCompile(`--stop-timeout[\s="'\\]+(\d+)`).FindAllStringSubmatch(line, -1) {
		grace = max(grace, cleanup.LongerGrace(match[1]))
	}
	return grace
}

func tieCommands() []*cli.Command {
	return []*cli.Command{{Name: tieName, Hidden: true, SkipFlagParsing: true, HideHelp: true, Action: becomeClient}}
}

func becomeClient(_ context.Context, c *cli.Command) error {
	label, file, argv := c.Args().Get(0), c.Args().Get(1), c.Args().Slice()[min(2, c.NArg()):]
	if len(argv) == 0 {
		return nil // the words came to nothing
	}
	if client := proctree.Command(argv[0], argv[1:]...); container.Tie(client) {
		tied := engine.Of(client).Containers[0]
		argv = client.Args
		argv[slices.Index(argv, tied.Container.Label)] = label
		if err := writeClientScript(file, tied.Args, tied.Container.Remove); err != nil {
			return err
		}
	}
	return syscall.Exec("/bin/sh", append([]string{"/bin/sh", "-c", `exec "$@"`, "/bin/sh"}, argv...), os.Environ())
}

// writeClientScript makes file call a client with this process's directory and environment.
func writeClientScript(file string, call []string, remove bool) error {
	var script strings.Builder
	if !remove {
		script.WriteString(`[ "$1" != rm ] || exit 0` + "\n")
	}
	if dir, err := os.Getwd(); err == nil {
		fmt.Fprintf(&script, "cd %s 2>/dev/null\n", quote(dir))
	}
	for _, entry := range os.Environ() {
		fmt.Fprintf(&script, "command export %s 2>/dev/null\n", quote(entry))
	}
	fmt.Fprintf(&script, "exec %s \"$@\"\n", quote(call...))

	f, err := os.OpenFile(file, os.O_WRONLY|os.O_TRUNC, 0) // never a new one, which nobody would remove
	if err != nil {
		return err
	}
	_, err = f.WriteString(script.String())
	return cmp.Or(err, f.Close())
}

func quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}
