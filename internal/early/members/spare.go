//go:build unix

package members

import (
	"slices"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// Details makes a Table a known.System.
type Details struct{ proctable.Table }

// Arguments returns pid's command line.
func (Details) Arguments(pid int) []string { return proctable.Arguments(pid) }

// Variable returns a value from pid's environment.
func (Details) Variable(pid int, name string) string { return proctable.Variable(pid, name) }

// Input returns the pipe that is pid's stdin.
func (Details) Input(pid int) proctable.PipeID { return proctable.PipeAt(pid, 0) }

// Outputs returns the pipes that pid can write to.
func (Details) Outputs(pid int) []proctable.Output { return proctable.Outputs(pid) }

// withoutSpared takes the user's own programs out of found. Once one has been seen in the
// root's group, that is never signalled as a whole.
func (t *Tree) withoutSpared(found []proctable.Entry) []proctable.Entry {
	own, spared := t.Sieve.Sift(Details{t.Table}, found)
	t.groupShared = t.groupShared || slices.ContainsFunc(spared, func(e proctable.Entry) bool { return e.Group == t.Root.Pid })
	return own
}
