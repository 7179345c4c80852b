//go:build unix && (!linux || imitatemacos)

package mcpps

import (
	"encoding/binary"
	"errors"
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

func commandOf(pid int) (words []string, dir string) {
	words, _ = proctable.Describe(pid)
	return words, ""
}

func programOf(e proctable.Entry) string { return e.Name }

func linksOf(pid int) (stdin, stdout link) { return xnuLink(pid, 0), xnuLink(pid, 1) }

// The flavors and records of macOS's proc_pidfdinfo, from <sys/proc_info.h>.
const (
	pipeFlavor, pipeSize     = 6, 184
	pipeHandle, pipePeer     = 160, 168
	socketFlavor, socketSize = 3, 792
	socketFamily             = 184
	socketState              = 192
	isDisconnected           = 0x2000
)

func xnuLink(pid, fd int) link {
	order := binary.LittleEndian
	if pipe := make([]byte, pipeSize); fdInfo(pid, fd, pipeFlavor, pipe) == nil {
		if order.Uint64(pipe[pipeHandle:]) != 0 && order.Uint64(pipe[pipePeer:]) == 0 {
			return hungUp
		}
		return held
	}
	socket := make([]byte, socketSize)
	switch err := fdInfo(pid, fd, socketFlavor, socket); {
	case errors.Is(err, syscall.ENOTSOCK), errors.Is(err, syscall.EBADF):
		return noPipe
	case err != nil, order.Uint32(socket[socketFamily:]) != syscall.AF_UNIX:
		return unknown
	case order.Uint16(socket[socketState:])&isDisconnected != 0:
		return hungUp
	}
	return held
}
