// Package exec is os/exec for whole process trees. Change the import line, and
// nothing that a command starts is left behind:
//
//	import "github.com/goproctree/go-proctree/exec"
//
// It has every name of [os/exec] and follows its rules. Its errors are that
// package's own types and values. It differs in four ways:
//
//   - [Process.Kill], the end of a context and the death of the calling program
//     end the command and all its descendants.
//   - A process that outlasts the command gets a second to finish and is then
//     stopped, so it cannot make [Cmd.Wait] hang. If it still held the command's
//     output, Wait returns [ErrWaitDelay].
//   - [Process.Release] lets the tree go. Call it to launch a daemon or a browser.
//   - On Windows, a batch file's arguments reach it as text, or Start fails.
//
// [Cmd.Options] and [Cmd.Tree] lead to the rest of package [proctree]. On a system
// for which that has no backend, this package behaves as os/exec does.
package exec
