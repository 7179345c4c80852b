package proctable

import (
	"strconv"
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// A Descriptor is one of a process's open files.
type Descriptor struct {
	Pid, FD int

	// Link is the file's name in every process that has it, such as a path or
	// "pipe:[7]". Unlike a stat, reading that cannot hang on a dead mount.
	Link string
}

// Descriptors lists what pid has open. One that has exited has nothing. After an error, the
// list is empty, or ends with a descriptor whose Link we may not read.
func Descriptors(pid int) (open []Descriptor, err error) {
	names, err := rawfile.List(procPath(pid, "fd"))
	for _, name := range names {
		fd, _ := rawfile.Number(name)
		d, linkErr := DescriptorAt(pid, int(fd))
		if open = append(open, d); denied(linkErr) {
			return open, linkErr
		}
	}
	return open, unlessAbsent(err)
}

// DescriptorAt gives no Link if the descriptor is closed.
func DescriptorAt(pid, fd int) (Descriptor, error) {
	link, err := readLink(pid, "fd/"+strconv.Itoa(fd))
	return Descriptor{pid, fd, link}, unlessAbsent(err)
}

// Socket returns the inode, if d is a socket.
func (d Descriptor) Socket() (inode uint32, ok bool) {
	const prefix = "socket:["
	if !hasPrefix(d.Link, prefix) {
		return 0, false
	}
	n, ok := rawfile.Number(d.Link[len(prefix) : len(d.Link)-1])
	return uint32(n), ok
}

// Field returns a value from d's fdinfo, or "".
func (d Descriptor) Field(name string) string {
	return field(readLines(d.Pid, "fdinfo/"+strconv.Itoa(d.FD)), name)
}

// Flags returns those of open(2), and false if d has been closed.
func (d Descriptor) Flags() (int, bool) {
	flags, err := strconv.ParseInt(d.Field("flags:"), 8, 64)
	return int(flags), err == nil
}

func unlessAbsent(err error) error {
	if err == syscall.ENOENT || err == syscall.ESRCH {
		return nil
	}
	return err
}
