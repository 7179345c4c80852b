package kill

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/ps"
	"github.com/goproctree/go-proctree/internal/early/known"
	"github.com/goproctree/go-proctree/proctree"
)

// doubts gives each sign that what holds a port is more than a server. The listeners
// include those that were refused, and so are in no tree.
func doubts(listeners []proctree.Process, trees []ps.Tree) (reasons []string) {
	for _, p := range listeners {
		if reason := holderReason(p); reason != "" {
			reasons = append(reasons, fmt.Sprintf("%v %s", p, reason))
		}
	}
	for _, tree := range trees {
		if i := slices.IndexFunc(tree.Processes, awaitsCommands); i >= 0 {
			reasons = append(reasons, fmt.Sprintf("%v is a shell that someone may be using", tree.Processes[i]))
		} else if p, ok := withTerminal(tree); ok {
			reasons = append(reasons, fmt.Sprintf("%v has a terminal that someone may be using", p))
		}
		if first := trees[0].Root(); !sameProgram(first, tree.Root()) {
			reasons = append(reasons, fmt.Sprintf("%v and %v are unrelated programs", first, tree.Root()))
		}
	}
	return reasons
}

// awaitsCommands reports whether p is a shell that was given no script or command.
func awaitsCommands(p proctree.Process) bool {
	name := known.PlainName(p.Name) // a login shell's first argument is "-bash"
	isShell := known.Process{Args: []string{name}}.IsShell() || slices.Contains([]string{"csh", "tcsh", "nu", "powershell", "cmd"}, name)
	isOperand := func(arg string) bool { return !strings.HasPrefix(arg, "-") }
	return isShell && len(p.Args) > 0 &&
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
