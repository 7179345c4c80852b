// Package busy tells a leftover that is still doing the root's work from an idle one.
//
// Processor time alone would mislead: an idle server wakes now and then, and a filter may
// sleep. So there are two kinds of working leftover, and a server is neither:
//
//   - A filter's stdin is a pipe that the tree fed and feeds no more, and its own output has
//     a reader. It is working while it has input to read, and for a while after it last ran.
//   - A job computes, and has a file open for writing that is not the tree's output.
//
// macOS shows only filters, and the BSDs and Windows neither.
package busy
