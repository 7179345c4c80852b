//go:build !linux || imitatemacos

package engine

import "github.com/goproctree/go-proctree/internal/backend/attached"

func describeMembers(tree *attached.Tree) ([]Process, error) {
	pids, err := tree.Members()
	return describeAll(pids), err
}
