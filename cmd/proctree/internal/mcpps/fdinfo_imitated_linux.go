//go:build imitatemacos

package mcpps

import (
	"encoding/binary"
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// fdInfo answers as macOS would, about a Linux process. It serves the tests'
// imitation of macOS.
func fdInfo(pid, fd, flavor int, record []byte) error {
	info, err := os.Stat(fmt.Sprintf("/proc/%d/fd/%d", pid, fd))
	state, order := procLink(pid, fd), binary.LittleEndian
	switch {
	case state == unknown:
		return syscall.EPERM
	case err != nil, state == noPipe, (flavor == pipeFlavor) != (info.Mode().Type() == fs.ModeNamedPipe):
		return syscall.EBADF
	case flavor == pipeFlavor:
		order.PutUint64(record[pipeHandle:], 1)
		if state == held {
			order.PutUint64(record[pipePeer:], 2)
		}
	default:
		order.PutUint32(record[socketFamily:], syscall.AF_UNIX)
		if state == hungUp {
			order.PutUint16(record[socketState:], isDisconnected)
		}
	}
	return nil
}
