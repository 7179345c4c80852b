package ondemand

import (
	"slices"

	"github.com/goproctree/go-proctree/mcpstdio/internal/jsonrpc"
)

// A setup is what the host has arranged with the server, and takes to hold for any copy.
type setup struct {
	client      string   // of its initialize, which may be unanswered
	hello       *request // that request, once it has been accepted
	welcome     body     // its answer
	initialized []byte

	level         *request
	subscriptions map[string]*request     // by URI
	listens       map[jsonrpc.ID]*request // those that were acknowledged, and are not over
}

// note takes in what the host is given for r.
func (s *setup) note(r *request, m jsonrpc.Message) {
	if m.Failed {
		return
	}
	switch r.Method {
	case initialize:
		s.hello, s.welcome = r, resultOf(m.Text)
	case setLevel:
		s.level = r
	case subscribe:
		s.subscriptions[paramsOf(r.Text).URI] = r
	case unsubscribe:
		delete(s.subscriptions, paramsOf(r.Text).URI)
	case listen:
		if m.Method == acknowledged {
			s.listens[r.ID] = r
		}
	}
}

func (s *setup) accepts(level string) bool {
	return s.welcome.Capabilities.Logging != nil && slices.Contains([]string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}, level)
}

// subscribed does not count listening for changes of the lists, which most hosts always do.
func (s *setup) subscribed() bool {
	for _, r := range s.listens {
		if !r.isQuestion() {
			return true
		}
	}
	return len(s.subscriptions) > 0
}

// resume brings a new copy to where the host believes the server to be, after any handshake.
func (s *Session) resume(c *instance) {
	c.ready = true
	if s.setup.hello != nil && s.setup.initialized != nil {
		c.write(s.setup.initialized)
		if paramsOf(s.setup.hello.Text).Capabilities.Roots != nil {
			s.pauseForRoots(c)
		}
	}
	if s.setup.level != nil {
		c.repeat(s.setup.level, s.newID())
	}
	for _, r := range s.setup.subscriptions {
		c.repeat(r, s.newID())
	}
	for id, r := range s.setup.listens {
		c.repeat(r, id) // which its notifications bear
	}
	s.compare(c, "")
}

// repeat sends a request of the host's again, as our own.
func (c *instance) repeat(r *request, id jsonrpc.ID) {
	again := *r
	again.ID, again.Text, again.private = id, jsonrpc.WithID(r.Text, id, "id"), true
	c.open[id] = &again
	c.write(again.Text)
}
