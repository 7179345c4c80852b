package kill

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/console"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/ps"
	"github.com/goproctree/go-proctree/internal/early/known"
	"github.com/goproctree/go-proctree/proctree"
)

// doubts gives each sign that what holds a port is more than a server. The holders
// include those that were refused, and so are in no tree.
func doubts(held []ps.Port, named []uint16, trees []ps.Tree) (reasons []string) {
	note := func(format string, args ...any) {
		if reason := fmt.Sprintf(format, args...); !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	for _, port := range held {
		for _, p := range port.Holders {
			if reason := holderReason(p, named); reason != "" {
				note("%v %s", p, reason)
			}
		}
		sharing := holding(trees, port)
		for _, tree := range sharing {
			if first := sharing[0].Root(); !sameProgram(first, tree.Root()) {
				note("%v and %v are unrelated programs", first, tree.Root())
			}
		}
	}
	for _, tree := range trees {
		if i := slices.IndexFunc(tree.Processes, awaitsCommands); i >= 0 {
			note("%v is a shell that someone may be using", tree.Processes[i])
		} else if p, ok := withTerminal(tree); ok {
			note("%v has a terminal that someone may be using", p)
		}
	}
	return reasons
}

// confirm returns nil if the user agrees to go on.
func confirm() error {
	if !console.CanAsk() {
		return errors.New("nothing was ended: there is no terminal to ask at, so give --yes or a pid")
	}
	if !console.Confirm("End it all?") {
		return errors.New("nothing was ended")
	}
	return nil
}

func isShell(p proctree.Process) bool {
	name := known.PlainName(p.Name) // a login shell's first argument is "-bash"
	return known.Process{Args: []string{name}}.IsShell() || slices.Contains([]string{"csh", "tcsh", "nu", "powershell", "cmd"}, name)
}

// awaitsCommands reports whether p is a shell that was given no script or command.
func awaitsCommands(p proctree.Process) bool {
	isOperand := func(arg string) bool { return !strings.HasPrefix(arg, "-") }
	return isShell(p) && len(p.Args) > 0 &&
		(!slices.ContainsFunc(p.Args[1:], isOperand) || p.Args[len(p.Args)-1] == "-i")
}

var number = regexp.MustCompile(`\b\d+\b`)

// sameProgram compares command lines, since one interpreter runs many programs.
// A server's workers may differ by a number.
func sameProgram(a, b proctree.Process) bool {
	line := func(p proctree.Process) string {
		return number.ReplaceAllString(strings.TrimSpace(p.Name+" "+strings.Join(p.Args, " ")), "0")
	}
	return line(a) == line(b)
}
