//go:build !linux && !darwin && !windows

package ports

import (
	"errors"
	"net/netip"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

func on(scope, []uint16) ([]socket, error) { return nil, errors.ErrUnsupported }
func of(scope, []int) ([]socket, error)    { return nil, errors.ErrUnsupported }
func refused(netip.AddrPort) bool          { return false }

// PeerAt cannot tell here.
func PeerAt(int, int) proctable.Peer { return proctable.PeerUnknown }
