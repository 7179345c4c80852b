package cgroupfs

import (
	"strconv"

	"github.com/goproctree/go-proctree/internal/early/known"
	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// Evict moves the processes that sieve spares from the tree to the cgroup home. Call it
// before anything that acts on the whole cgroup. One that may not be moved stays a member.
func (d Dir) Evict(sieve *known.Sieve, home Dir) error {
	const maxRounds = 8 // each finds the children that were forked during the last
	for round, moved := 0, !sieve.Nothing; moved && round < maxRounds; round++ {
		var living []proctable.Entry
		err := d.Each(func(dir Dir) error {
			pids, err := dir.Pids()
			for _, pid := range pids {
				if e, err := proctable.System.Lookup(pid); err == nil {
					living = append(living, e)
				}
			}
			return err
		})
		if err != nil {
			return err
		}
		_, spared := sieve.Sift(members.Details{Table: proctable.System}, living)
		moved = false
		for _, e := range spared {
			moved = home.Write("cgroup.procs", strconv.Itoa(e.Pid)) == nil || moved
		}
	}
	return nil
}
