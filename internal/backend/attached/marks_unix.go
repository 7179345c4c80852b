//go:build darwin || freebsd || linux || netbsd || openbsd

package attached

import (
	"github.com/goproctree/go-proctree/internal/early/marker"
	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// learnMarks notes the marks that hosts among the members gave their trees: a
// token in the environment, or in the name of a cgroup. It reports whether any is new.
func (d *descent) learnMarks() (bool, error) {
	var roots []proctable.Entry
	wanted := map[int]bool{}
	for _, m := range d.members {
		if host, ok := d.members[m.Parent]; ok && !d.examined[m.ID] && !members.IsHelper(m) && isHostName(host.Name) {
			roots = append(roots, m)
			wanted[m.Pid], wanted[host.Pid] = true, true
		}
	}
	if len(roots) == 0 {
		return false, nil
	}
	snapshot, err := d.table.Scan(proctable.Query{NeedMarker: func(e proctable.Entry) bool { return wanted[e.Pid] }})
	if err != nil {
		return false, err
	}
	markers, cgroups, opaque := map[int]string{}, map[int]string{}, map[int]bool{}
	for _, e := range snapshot.Entries {
		if wanted[e.Pid] && d.has(e) {
			markers[e.Pid], cgroups[e.Pid], opaque[e.Pid] = e.Marker, cgroupMarks(e.Pid), e.Opaque
		}
	}
	before := len(d.marks)
	for _, root := range roots {
		d.examined[root.ID] = true
		// A host that has begun to exit shows no marks, even inherited ones. It has
		// no memory by then, where the table says.
		host, err := d.table.Lookup(root.Parent)
		if err != nil || !d.has(host) || host.Dead || host.Resident == 0 && proctable.OS == "linux" {
			continue
		}
		if opaque[host.Pid] { // the root's token may be inherited
			delete(markers, root.Pid)
		}
		for _, marks := range []map[int]string{markers, cgroups} {
			if token := lastToken(marks[root.Pid]); token != "" && !marker.Contains(marks[host.Pid], token) {
				d.marks[token] = true
			}
		}
	}
	return len(d.marks) > before, nil
}

func (d *descent) needsMarker(e proctable.Entry) bool {
	return len(d.marks) > 0 && e.Start >= d.root.Start && !d.has(e)
}

func (d *descent) isMarked(e proctable.Entry) bool {
	if len(d.marks) == 0 {
		return false
	}
	marks := marker.Merge(e.Marker, cgroupMarks(e.Pid))
	for token := range d.marks {
		if marker.Contains(marks, token) {
			return true
		}
	}
	return false
}

// cgroupMarks returns, as a marker, the tokens of the trees whose cgroups hold pid.
func cgroupMarks(pid int) string { return marker.OfCgroup(proctable.Cgroup(pid)) }
