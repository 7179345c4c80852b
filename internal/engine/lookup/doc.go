// Package lookup finds the program that a command names, as the child would,
// and explains why it cannot be run.
package lookup
