//go:build !linux || imitatemacos

package engine

func describeMembers(tree heldTree) ([]Process, error) {
	pids, err := tree.Members()
	return Describe(pids), err
}
