//go:build !(darwin || freebsd || linux || netbsd || openbsd || windows)

package engine

import (
	"os"
	"runtime"
	"syscall"

	"github.com/goproctree/go-proctree/proctree/driver"
)

// No backend works on this system, and Start says so. This file lets a program
// that imports the library build here all the same.

const system = runtime.GOOS

func isHelper(int) bool                                     { return false }
func checkSignal(string, os.Signal) error                   { return nil }
func cleanupAttr(*syscall.SysProcAttr) *syscall.SysProcAttr { return nil }

func (*Tree) processState(driver.Exit) *os.ProcessState     { return nil }
func (*Tree) startCleaner(*pendingCleanup) (cleaner, error) { return nil, nil }
