package procinfo

import (
	"time"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// DescribeEntries describes those of entries, read a moment ago, that have not exited.
// It reads one again only if its command line no longer agrees with it.
func DescribeEntries(entries []proctable.Entry) []Info {
	infos := make([]Info, 0, len(entries))
	starts := map[int64]time.Time{} // so that equals stay equal
	lines := make([][]string, len(entries))
	proctable.Spread(len(entries), func(i int) { lines[i] = proctable.Arguments(entries[i].Pid) })
	for i, e := range entries {
		if starts[e.Start].IsZero() {
			starts[e.Start] = proctable.Started(e.ID)
		}
		if !e.Hidden() && agree(e, lines[i]) {
			infos = append(infos, infoOf(e, lines[i], starts[e.Start]))
		} else if info, alive := Describe(e.Pid); alive {
			infos = append(infos, info)
		}
	}
	return infos
}
