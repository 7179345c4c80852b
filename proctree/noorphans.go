package proctree

import "github.com/goproctree/go-proctree/internal/engine/program"

// NoOrphans makes all that this program starts from now on end when the program does,
// however it dies. That covers any library and any environment. Call it first in main.
// A second call does nothing. If it cannot work, it changes nothing and says why.
//
// The user's own programs are spared, as in any tree. So is what this module's packages
// have released or detached, and any program that one of their trees has named in Keep.
// A tree of theirs that is still running ends by its own Options.
//
// On Unix a helper process gives the others a second to exit, or ten if Ctrl-C may have
// reached them. It then sends SIGTERM, and kills what is left after [DefaultGrace]. It
// knows them by PROCTREE_MARKER, which is added to this program's environment, and on
// Linux by a number in its RLIMIT_LOCKS, which the kernel hands down and does not enforce.
// The helper is a child, so do not wait until there are none.
//
// On macOS and the BSDs this is only as strong as the pgroup backend: a process that shows
// no marker can escape, on macOS only if it loses its parent at once.
//
// On Windows the program is put in a job, which ends its members with no request.
// None can break away from it.
func NoOrphans() error { return program.Guard() }
