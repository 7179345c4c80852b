//go:build !(darwin || freebsd || linux || netbsd || openbsd)

package pty

import "github.com/goproctree/go-proctree/internal/engine"

// hangUpShells has nothing to do: only Unix has SIGHUP.
func hangUpShells(*engine.Tree) {}
