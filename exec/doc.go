// Package exec is os/exec with one change: what ends a command ends all that it
// started. Change the import line, and nothing else:
//
//	import "github.com/goproctree/go-proctree/exec"
//
// A command's tree, which is the command and all its descendants, is ended in two cases:
//
//   - The program asks, by [Process.Kill] or the end of a context, before Wait has
//     returned.
//   - The program dies while the command still runs, or its output is still being read.
//     A call of [syscall.Exec] is no death.
//
// When a command exits by itself, what it leaves behind is let go, as under os/exec. To
// have that stopped instead, set Settle or FailOnLeftovers in [Cmd.Options].
//
// A command outlives the program if it is released, by [Process.Release], or detached.
// It is detached if it has Setsid, or DETACHED_PROCESS on Windows, and no context that
// can end, no terminal and no pipe to the program.
//
// The package has every name of [os/exec], and its errors are that package's own types
// and values. On Windows, a batch file's arguments reach it as text, or Start fails.
// [Cmd.Tree] leads to the rest of package [proctree]. On a system for which that has no
// backend, this package behaves as os/exec does.
package exec
