package ports

import (
	"errors"
	"net/netip"

	"golang.org/x/sys/windows"
)

// refused reports whether addr is in use for TCP. The table of UDP is whole, and to bind
// one of its ports could raise the firewall's question.
func refused(addr netip.AddrPort) bool {
	family, to := windows.AF_INET6, windows.Sockaddr(&windows.SockaddrInet6{Port: int(addr.Port()), Addr: addr.Addr().As16()})
	if addr.Addr().Is4() {
		family, to = windows.AF_INET, &windows.SockaddrInet4{Port: int(addr.Port()), Addr: addr.Addr().As4()}
	}
	const version = 0x202
	if windows.WSAStartup(version, new(windows.WSAData)) != nil {
		return false
	}
	defer windows.WSACleanup() //nolint:errcheck // it only counts down
	s, err := windows.WSASocket(int32(family), windows.SOCK_STREAM, 0, nil, 0, windows.WSA_FLAG_NO_HANDLE_INHERIT)
	if err != nil {
		return false
	}
	defer windows.Closesocket(s) //nolint:errcheck // nothing was sent
	return errors.Is(windows.Bind(s, to), windows.WSAEADDRINUSE)
}
