//go:build !(darwin || freebsd || linux || netbsd || openbsd)

package exec

import (
	"os"
	"syscall"

	"github.com/goproctree/go-proctree/proctree/driver"
)

// No backend has process groups or tracing here.

func sharesJob(*syscall.SysProcAttr) bool { return false }
func traced(*syscall.SysProcAttr) bool    { return false }
func stopped(*os.ProcessState) bool       { return false }
func diedOfJobSignal(driver.Exit) bool    { return false }
func yieldToJobSignal()                   {}
