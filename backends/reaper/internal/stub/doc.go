// Package stub puts off the start of a tree's reaper until the tree needs one.
//
// A reaper is a second Go runtime, which costs several times as much as running a
// short command. A stub costs almost nothing: it is a process that shares the
// host's memory, has no runtime, and only makes a prepared list of system calls.
//
//  1. The thread that calls [Start] clones the stub, so the root inherits from that
//     thread, as it would under os/exec.
//  2. The stub becomes a subreaper, starts the root, closes the host's descriptors,
//     and writes one byte to its socket.
//  3. If the root exits within [Patience] and leaves no child, the stub exits too.
//  4. Otherwise it executes the reaper. Its children and its place as their
//     subreaper survive that, and a pipe carries what it knows.
//
// Sharing memory is safe because the stub runs no Go code, uses no stack, has
// every signal blocked, and writes only to its own records. It has one price: the
// kernel's out-of-memory killer takes all who share a victim's memory. So the stub
// and the root note their ids in the guard's ledger before the program runs, and
// the guard kills a tree whose stub has died with its host.
package stub
