//go:build linux || darwin

package ports

import (
	"net/netip"
	"syscall"
)

// refused reports whether addr is in use, for TCP or for UDP.
func refused(addr netip.AddrPort) bool {
	return bind(addr, syscall.SOCK_STREAM) == syscall.EADDRINUSE || bind(addr, syscall.SOCK_DGRAM) == syscall.EADDRINUSE
}

func bind(addr netip.AddrPort, kind int) error {
	family, to := syscall.AF_INET6, syscall.Sockaddr(&syscall.SockaddrInet6{Port: int(addr.Port()), Addr: addr.Addr().As16()})
	if addr.Addr().Is4() {
		family, to = syscall.AF_INET, &syscall.SockaddrInet4{Port: int(addr.Port()), Addr: addr.Addr().As4()}
	}
	syscall.ForkLock.RLock() // no child may inherit the socket
	defer syscall.ForkLock.RUnlock()
	fd, err := syscall.Socket(family, kind, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	if kind == syscall.SOCK_STREAM { // as servers do, to pass over their predecessors' connections
		if err := syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1); err != nil {
			return err
		}
	}
	return syscall.Bind(fd, to)
}
