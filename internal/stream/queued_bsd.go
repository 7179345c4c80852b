//go:build darwin || freebsd || netbsd || openbsd

package stream

import "golang.org/x/sys/unix"

const fionread = 0x4004667f // _IOR('f', 127, int) in sys/filio.h

func bytesQueued(fd int) (int, error) { return unix.IoctlGetInt(fd, fionread) }
