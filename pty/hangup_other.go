//go:build !(darwin || freebsd || linux || netbsd || openbsd)

package pty

import "github.com/goproctree/go-proctree/proctree"

// hangUpShells has nothing to do: a tree on a Windows pseudo-console has no grace.
func hangUpShells(*proctree.Cmd) {}
