// Package stream connects a command to its caller's readers and writers.
//
// A pipe stays open while any process holds it, so a plain copy can wait for ever on one
// that has left the tree. A [Reader] is a pipe that can be ended at any moment with all
// that has been written to it. A [Set] is one command's pipes, and the goroutines that copy
// them. Its life is Connect, Start, DrainFiles and Drain; or Abort, if the command does not start.
package stream
