package proctable

import (
	"slices"

	"github.com/goproctree/go-proctree/internal/early/marker"
)

// An index lists positions in a Snapshot's Entries.
type index struct {
	byNumber map[int64][]int
	byToken  map[string][]int
}

// Indexed returns s, made ready for many calls of Related.
func (s Snapshot) Indexed() Snapshot {
	if s.index != nil {
		return s
	}
	s.index = &index{byNumber: make(map[int64][]int, len(s.Entries)), byToken: map[string][]int{}}
	for i, e := range s.Entries {
		for _, n := range [...]int64{
			int64(e.Pid), int64(e.Parent), int64(e.Group), int64(e.Session),
			int64(e.Stamp.Number()), int64(e.Stamp.low()), e.Lineage.ParentStart, int64(e.Lineage.ParentVersion),
		} {
			if n != 0 {
				s.index.byNumber[n] = append(s.index.byNumber[n], i)
			}
		}
		if e.Lineage.Version != 0 {
			s.index.byNumber[e.Start] = append(s.index.byNumber[e.Start], i)
		}
		for _, token := range append(marker.Tokens(e.Marker), marker.Tokens(e.CgroupMarker)...) {
			s.index.byToken[token] = append(s.index.byToken[token], i)
		}
	}
	return s
}

// Related returns, in their order, at least the entries that bear one of tokens or have
// one of numbers as their pid, parent, group, session, lineage or half of their stamp,
// and all that descend from them. If one of their groups has other living processes, it
// adds one of those. An index makes it cost no more than it returns.
func (s Snapshot) Related(numbers []int64, tokens []string) []Entry {
	if s.index == nil {
		return s.Entries
	}
	var positions []int
	taken := map[int]bool{}
	take := func(more []int) {
		for _, i := range more {
			if !taken[i] {
				taken[i], positions = true, append(positions, i)
			}
		}
	}
	for _, token := range tokens {
		take(s.index.byToken[token])
	}
	for _, n := range numbers {
		take(s.index.byNumber[n])
	}
	for next := 0; next < len(positions); next++ {
		e := s.Entries[positions[next]]
		take(s.index.byNumber[int64(e.Pid)])
		if e.Lineage.Version != 0 {
			take(s.index.byNumber[e.Start])
			take(s.index.byNumber[int64(e.Lineage.Version)])
		}
	}
	groups := map[int]bool{}
	for _, i := range positions {
		groups[s.Entries[i].Group] = true
	}
	for group := range groups {
		sharing := s.index.byNumber[int64(group)]
		if at := slices.IndexFunc(sharing, func(i int) bool { return !taken[i] && s.Entries[i].Group == group && !s.Entries[i].Dead }); at >= 0 {
			take(sharing[at : at+1])
		}
	}
	slices.Sort(positions)
	related := make([]Entry, len(positions))
	for i, position := range positions {
		related[i] = s.Entries[position]
	}
	return related
}
