package stream

import "golang.org/x/sys/unix"

func bytesQueued(fd int) (int, error) {
	n, err := unix.IoctlGetUint32(fd, unix.TIOCINQ) // Linux's other name for FIONREAD
	return int(n), err
}
