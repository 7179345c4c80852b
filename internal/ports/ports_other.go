//go:build !linux && !darwin && !windows

package ports

import (
	"errors"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

func on(uint16) ([]socket, error) { return nil, errors.ErrUnsupported }
func of([]int) ([]socket, error)  { return nil, errors.ErrUnsupported }

// PeerAt cannot tell here.
func PeerAt(int, int) proctable.Peer { return proctable.PeerUnknown }
