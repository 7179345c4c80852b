//go:build unix && !linux

package kill

import "github.com/goproctree/go-proctree/proctree"

// soleMaster finds none: only on Linux is a master's terminal looked up.
func soleMaster([]proctree.Process, map[int]uint32) (proctree.Process, bool) {
	return proctree.Process{}, false
}
