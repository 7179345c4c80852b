// Package proctree runs a command as a process tree that can be ended whole.
// When a tree is stopped, or the program that owns it dies, nothing of its own
// is left, nobody's work is harmed, and no call hangs. Where a
// system cannot keep all of that, [Guarantees] say which part is missing.
//
// The host is the program that imports this package, the root is the process it
// starts, and the members are the root and all its descendants. Leftovers are
// members that outlast the root; survivors are members alive after a kill.
//
// # Lifecycle
//
// [Cmd.Start] picks a backend and starts the root. From then on the tree looks
// after itself, whether or not anyone calls [Cmd.Wait]. When the root exits,
// the other members get up to Settle to finish. Leftovers, [Cmd.Stop] or the
// end of the context begin the stop ladder: a request to exit, up to Grace for
// the whole tree, and then a kill. Each wait ends as soon as the tree is empty.
//
// A program of the user's own that a tree happens to start, such as tmux, a
// browser or an ssh control master, is spared. Any other shared daemon is a
// member, unless [Options.Keep] names it.
//
// # Commands that other code starts
//
// [NoOrphans] ends all that the program starts with the program. [Track] holds the tree
// of one os/exec.Cmd, and [Attach] that of a process that is already running.
//
// # Helper processes
//
// On Unix, cleaning up after a dead host takes a process outside the host. The
// package re-executes the host's own binary for this, and takes control of the
// copy before package os is initialised, so main needs no change. The copies
// show in ps as proctree-guard and proctree-reaper. NoHelper turns them off.
//
// The package prints nothing, installs no signal handler, waits for no child
// but its own, and runs no outside program.
package proctree
