//go:build !(darwin || freebsd || linux || netbsd || openbsd || windows)

package proctree

import (
	"os"
	"syscall"
)

// No backend works on this system, and Start says so. This file lets a program
// that imports the package build here all the same.

var errNotDirectory error = syscall.ENOTDIR

func chrooted(*syscall.SysProcAttr) bool   { return false }
func completeEnv(env []string) []string    { return env }
func (*Cmd) defaultEnv() ([]string, error) { return os.Environ(), nil }
