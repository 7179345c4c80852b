package driver

import (
	"strconv"
)

// Success reports whether the root is known to have exited with code 0.
func (e Exit) Success() bool { return e == Exit{} }

// String describes the exit in the words of os/exec.
func (e Exit) String() string {
	switch {
	case e.Unknown:
		return "exit status unknown"
	case e.Signal != 0:
		return "signal: " + e.Signal.String()
	case uint32(e.Code) >= 1<<16: // a Windows NTSTATUS
		return "exit status 0x" + strconv.FormatUint(uint64(uint32(e.Code)), 16)
	}
	return "exit status " + strconv.Itoa(e.Code)
}
