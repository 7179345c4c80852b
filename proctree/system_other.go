//go:build !(darwin || freebsd || linux || netbsd || openbsd || windows)

package proctree

import (
	"os"
	"runtime"
	"syscall"
)

// No backend works on this system, and Start says so. This file lets a program
// that imports the package build here all the same.

const system = runtime.GOOS

var errNotDirectory error = syscall.ENOTDIR

func isHelper(int) bool                                     { return false }
func checkSignal(string, os.Signal) error                   { return nil }
func chrooted(*syscall.SysProcAttr) bool                    { return false }
func completeEnv(env []string) []string                     { return env }
func cleanupAttr(*syscall.SysProcAttr) *syscall.SysProcAttr { return nil }

func (*Cmd) defaultEnv() ([]string, error)                  { return os.Environ(), nil }
func (*tree) processState(Exit) *os.ProcessState            { return nil }
func (*tree) startCleaner(*pendingCleanup) (cleaner, error) { return nil, nil }
