// Package terminal asks about this process's controlling terminal, hands it to
// a process group, and repairs it after a tree has used it.
package terminal
