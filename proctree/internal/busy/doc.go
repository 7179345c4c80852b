// Package busy tells a leftover that is still doing the root's work from an idle one.
//
// Processor time would mislead: an idle server wakes now and then, and a filter may sleep.
// So the sign is the leftover's stdin. It is a filter if that is a pipe which the tree fed
// and feeds no more, unless it is a server or its own output has lost its reader. A filter
// is working while it has input to read, and for a while after it last ran.
//
// Only Linux and macOS tell enough. Elsewhere every leftover is idle.
package busy
