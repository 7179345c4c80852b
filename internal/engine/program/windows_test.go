//go:build windows

package program_test

import (
	"syscall"
	"time"

	"golang.org/x/sys/windows"
)

const programSuffix = ".exe"

func detaching() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS}
}

// awaitTies gives the host many of its looks at the job, which nothing outside it shows.
func awaitTies() { time.Sleep(3 * time.Second) }
