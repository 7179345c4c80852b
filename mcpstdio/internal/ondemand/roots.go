package ondemand

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/goproctree/go-proctree/mcpstdio/internal/jsonrpc"
)

// roots is what we know of the host's roots. A list that a server gave after asking for them is
// given again only to a host that has the same.
type roots struct {
	digest  string     // empty if they are unknown
	asked   jsonrpc.ID // our open request for them
	waiting []*request
}

func rootsOf(answer jsonrpc.Message) string {
	return digestOf(read[struct{ Result json.RawMessage }](answer.Text).Result)
}

// awaitRoots leaves r to a copy after all, if the host is slow to say.
func (s *Session) awaitRoots(r *request) {
	time.AfterFunc(compareWait, func() {
		s.locked(func() {
			if i := slices.Index(s.roots.waiting, r); i >= 0 && s.closed.Err() == nil {
				s.roots.waiting = slices.Delete(s.roots.waiting, i, i+1)
				s.hold(parcel{requests: []*request{r}})
			}
		})
	})
	s.roots.waiting = append(s.roots.waiting, r)
	if s.roots.asked == "" {
		s.roots.asked = s.newID()
		s.toHost(jsonrpc.Request(s.roots.asked, listRoots, "{}"))
	}
}

func (s *Session) gotRoots(answer jsonrpc.Message) {
	waiting := s.roots.waiting
	s.roots = roots{digest: rootsOf(answer)}
	for _, r := range waiting {
		if !r.cancelled {
			s.admit(r)
		}
	}
}

func (s *Session) pauseForRoots(c *instance) {
	if !c.called {
		c.pauses++
		time.AfterFunc(rootsWait, func() { s.locked(func() { c.pauses-- }) })
	}
}
