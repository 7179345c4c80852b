package run

import (
	"cmp"
	"os"
	"regexp"
	"strings"

	"github.com/urfave/cli/v3"
	"golang.org/x/sys/windows"

	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/proctree"
)

// plainWords returns line's words, or nil if cmd.exe would do more than put in
// variables that are set. It leaves quotes to the program.
func plainWords(line string) []string {
	line = regexp.MustCompile(`%\w+%`).ReplaceAllStringFunc(line, func(name string) string {
		return cmp.Or(os.Getenv(strings.Trim(name, "%")), name)
	})
	if strings.ContainsAny(line, "\r\n%^!&|<>") {
		return nil
	}
	words, _ := windows.DecomposeCommandLine(strings.TrimSpace(line))
	return words
}

func (g *serviceGroup) launchShell(line string, start func(*proctree.Cmd) error) error {
	args, attr := engine.Shell(line, nil)
	shell := proctree.Command(args[0])
	shell.SysProcAttr = attr
	shell.Options = g.Options
	return start(shell)
}

// tieCommands has none: a client is tied only if it needs no shell.
func tieCommands() []*cli.Command { return nil }
