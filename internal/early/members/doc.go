// Package members follows a tree through the Unix process table, and ends it.
//
// Pids are reused and the table is not read in one instant, so a process is a member only on
// proof. Each scan looks for these:
//
//	Proof                   Of a tree that we started      Of an attached one
//	It was a member         yes                            yes
//	Its parent is one       or is the tree's reaper        yes
//	macOS's lineage         once the root has borne it     yes; versions once a member has borne them
//	                        out (lineage.go)               out
//	Its group or session    is the root's, and has kept    is a session that a member led; or it is a new
//	                        its number (group.go)          orphan in a group of members (descent.go)
//	It is a new orphan      while nobody else there has    no
//	in the host's group     forked (job.go)
//	Its marker              is the tree's                  is that of a member's own tree (inner.go)
//	Its stamp               is the tree's (stamp.go)       is the one that a stop puts on the members
//
// A tree that is all of a program (program.go) has no root and no group. Its other proofs are those
// of one that we started, and the host's new children count too.
//
// Whoever attaches may know of more descendants, as "mcp clean" does by a server's pipes.
// A marker does not count in what macOS's launchd has started (launchd.go).
//
// The user's own programs are then taken out again: see package known. A [Request] asks the
// others to exit, in an [Order], and [Tree.Kill] kills them.
//
// Helper processes use this package, so it may import only what package helper may.
package members
