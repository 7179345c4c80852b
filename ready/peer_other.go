//go:build !linux

package ready

import "net"

// listenerPid cannot tell here.
func listenerPid(*net.UnixConn) int { return 0 }
