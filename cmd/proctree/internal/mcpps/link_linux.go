package mcpps

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/ports"
)

// procLink asks the kernel, which also counts holders that we cannot see.
func procLink(pid, fd int) link {
	path := fmt.Sprintf("/proc/%d/fd/%d", pid, fd)
	target, err := os.Readlink(path)
	if inode, ok := ports.Inode(target); ok {
		return socketLink(inode) // node gives its children sockets
	}
	switch {
	case strings.HasPrefix(target, "pipe:"):
		return pipeLink(path, fd)
	case err == nil, errors.Is(err, os.ErrNotExist):
		return noPipe
	}
	return unknown
}

// pipeLink opens the process's own end once more, and reads and writes nothing.
func pipeLink(path string, fd int) link {
	end, err := unix.Open(path, []int{unix.O_RDONLY, unix.O_WRONLY}[fd]|unix.O_NONBLOCK|unix.O_CLOEXEC|unix.O_NOCTTY, 0)
	if err != nil {
		return unknown
	}
	defer unix.Close(end)
	polled := []unix.PollFd{{Fd: int32(end)}}
	for _, err = unix.Poll(polled, 0); err == unix.EINTR; {
		_, err = unix.Poll(polled, 0)
	}
	switch {
	case err != nil:
		return unknown
	case polled[0].Revents&(unix.POLLHUP|unix.POLLERR) != 0: // no writer, or no reader
		return hungUp
	}
	return held
}

func socketLink(inode uint32) link {
	switch socket, _ := ports.LookUpUnix(inode); {
	case socket.Peer != 0:
		return held
	case socket.Shut: // a connection that is not yet accepted has no peer either
		return hungUp
	}
	return unknown
}
