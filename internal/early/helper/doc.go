// Package helper is the program that helper processes run, and the messages that they exchange
// with the host.
//
// A helper is the host's own executable, started with variables and a socket that this package's
// init function looks for. That function then never returns. There are four roles:
//
//	guard     one for each host      keeps its cgroups and tracked trees
//	reaper    one for each tree      is the root's parent, and keeps that tree
//	cleaner   one for each clean-up  runs it, as the user that the host then was
//	leader    one for each terminal  keeps the root's exit from hanging up on its jobs
//
// A helper that keeps a tree does nothing until it is told to, or its socket closes. The host says
// three things: [Watch], [Forget] and [End]. A closed socket is an End for every tree, on the
// ladder that its Fate gives it. A cleaner hears the same, and only follows that ladder.
//
//	keeper.go    the messages, and what a closed socket means
//	parting.go   whether the host has died, or only called exec
//	endings.go   the rounds that take trees down their ladders
//	held.go      how a round reaches a tree
//
// Go initialises the first ready package in order of import path, so init runs before package os
// is initialised, and hence before any init of a package that imports os. That holds only while
// this package, and everything it imports, imports nothing of the standard library but context,
// errors, io, runtime, slices, strconv, sync, syscall, time and unsafe. Tests pin the imports and
// the order.
package helper
