package macos

import (
	"strconv"
	"syscall"
	"unsafe"

	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// pipeAt returns the inode of an unnamed pipe, or 0. To macOS a named one is a file.
func pipeAt(pid int, fd string) int64 {
	var buf [64]byte
	n, _ := syscall.Readlink(path(pid, "fd/"+fd), buf[:])
	number, ok := cutPrefix(string(buf[:max(n-1, 0)]), "pipe:[")
	if !ok {
		return 0
	}
	inode, _ := rawfile.Number(number)
	return inode
}

// listDescriptors writes a struct proc_fdinfo for each, or says how much room that may take.
func listDescriptors(pid int, buf []byte) (n int, err error) {
	const file, pipe = 1, 6
	names, err := rawfile.List(path(pid, "fd"))
	if len(buf) == 0 {
		const spare = 20
		return (len(names) + spare) * 8, err
	}
	for _, name := range names[:min(len(names), len(buf)/8)] {
		fd, _ := rawfile.Number(name)
		put(buf, n, int32(fd))
		if put(buf, n+4, int32(file)); pipeAt(pid, name) != 0 {
			put(buf, n+4, int32(pipe))
		}
		n += 8
	}
	return n, err
}

// pipeInfo writes a struct pipe_fdinfo. Each end has a handle of its own.
func pipeInfo(pid, fd int, buf []byte) (int, error) {
	const size, forReading, forWriting, closeOnExec = 184, 1, 2, 2
	name := strconv.Itoa(fd)
	inode, lines := pipeAt(pid, name), split(readFile(pid, "fdinfo/"+name), '\n')
	if inode == 0 || len(lines) < 2 {
		return 0, syscall.EBADF
	}
	octal, _ := cutPrefix(lines[1], "flags:\t")
	flags, _ := strconv.ParseInt(octal, 8, 64)
	end, err := rawfile.Open(path(pid, "fd/"+name), int(flags&syscall.O_ACCMODE)|syscall.O_NONBLOCK)
	if err != nil {
		return 0, syscall.EPERM
	}
	defer end.Close()
	var unread int32
	_, _, _ = syscall.Syscall(syscall.SYS_IOCTL, uintptr(end), syscall.TIOCINQ, uintptr(unsafe.Pointer(&unread)))

	access, handle, peer := uint32(forReading), 2*inode, 2*inode+1
	if flags&syscall.O_ACCMODE != syscall.O_RDONLY {
		access, handle, peer = forWriting, peer, handle
	}
	if end.Broken() {
		peer = 0
	}
	clear(buf[:size])
	put(buf, 0, access)
	if flags&syscall.O_CLOEXEC != 0 {
		put(buf, 4, uint32(closeOnExec))
	}
	put(buf, 112, int64(unread))
	put(buf, 160, handle)
	put(buf, 168, peer)
	return size, nil
}
