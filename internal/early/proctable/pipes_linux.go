//go:build !imitatemacos

package proctable

import (
	"slices"
	"strconv"
	"syscall"
	"unsafe"

	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// PipeAt returns the pipe at one of pid's descriptors, or "". A socket passes for one. So does
// any file, as its path, since a look at its type could hang on a dead mount.
func PipeAt(pid, fd int) PipeID {
	var buf [512]byte
	n, _ := syscall.Readlink(procPath(pid, "fd/"+strconv.Itoa(fd)), buf[:])
	link := string(buf[:max(n, 0)])
	begins := func(prefix string) bool { return len(link) > len(prefix) && link[:len(prefix)] == prefix }
	if begins("pipe:") || begins("socket:") || begins("/") && !begins("/dev/") {
		return PipeID(link)
	}
	return ""
}

// Outputs returns the pipes that pid can write to.
func Outputs(pid int) (outputs []Output) {
	names, _ := rawfile.List(procPath(pid, "fd")) // it may have gone, or not be ours to read
	for _, name := range names {
		fd, _ := rawfile.Number(name)
		if pipe := PipeAt(pid, int(fd)); pipe != "" && pipe[0] != 's' { // each end of a socket has its own name
			if flags := flagsAt(pid, name); flags&syscall.O_ACCMODE != syscall.O_RDONLY {
				outputs = append(outputs, Output{pipe, flags&(syscall.O_ACCMODE|syscall.O_CLOEXEC) == syscall.O_WRONLY})
			}
		}
	}
	return outputs
}

// flagsAt reads the second line of fdinfo, which is "flags:", a tab, and an octal number.
func flagsAt(pid int, fd string) int64 {
	var buf [128]byte
	text, _ := readOnce(procPath(pid, "fdinfo/"+fd), buf[:])
	_, text = rawfile.NextWord(text)
	line, _ := rawfile.NextWord(text)
	flags, _ := strconv.ParseInt(string(line[slices.Index(line, '\t')+1:]), 8, 64)
	return flags
}

// FlowAt looks at pid's stdin or stdout, and takes nothing from it. It reports false if that
// is no pipe. It can hang on a dead mount.
func FlowAt(pid, fd int) (flow Flow, ok bool) {
	path := procPath(pid, "fd/"+strconv.Itoa(fd))
	var stat syscall.Stat_t
	if syscall.Stat(path, &stat) != nil || stat.Mode&syscall.S_IFMT != syscall.S_IFIFO {
		return flow, false
	}
	end, err := rawfile.Open(path, [...]int{syscall.O_RDONLY, syscall.O_WRONLY}[fd]|syscall.O_NONBLOCK|syscall.O_NOCTTY)
	if err != nil {
		return Flow{Broken: err == syscall.ENXIO}, true
	}
	defer end.Close()
	var unread int32
	_, _, _ = syscall.Syscall(syscall.SYS_IOCTL, uintptr(end), syscall.TIOCINQ, uintptr(unsafe.Pointer(&unread)))
	return Flow{Unread: int(unread), Broken: end.Broken()}, true
}
