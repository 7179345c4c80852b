package ondemand

import (
	"maps"
	"slices"

	"github.com/goproctree/go-proctree/mcpstdio/internal/jsonrpc"
	"github.com/goproctree/go-proctree/mcpstdio/internal/record"
)

// The most that we ask of one copy, whose lists may never end or never stop changing.
const (
	maxPages   = 1000
	maxRelists = 16
)

// told is what we remember of a page that the host was given.
type told struct{ digest, roots string }

// A comparison is our asking a copy for its lists.
type comparison struct {
	pages, relists int
	paged          []string // the lists of which the host reads more than the first page
}

// tell notes that the host has been given a.
func (s *Session) tell(a record.Answer) {
	if a.Method == initialize {
		s.client = a.Client
	}
	if kindOf(a.Method) == "" {
		return
	}
	if isFirstPage(a.Question) {
		maps.DeleteFunc(s.told, func(q record.Question, _ told) bool { return q.Method == a.Method })
	}
	if len(s.told) < 4*maxPages {
		s.told[a.Question] = told{a.Digest, a.Roots}
	}
}

// compare asks c for the lists of one kind that the host has been told, or the record holds. With
// no kind it asks for all, and for server/discover.
func (s *Session) compare(c *instance, kind string) {
	questions := maps.Clone(s.told)
	if s.client != "" {
		for q := range s.config.Records.Load(c.identity, s.client) {
			questions[q] = told{}
		}
	}
	for q := range questions {
		switch {
		case kind != "" && kind != kindOf(q.Method), kindOf(q.Method) == "" && q.Method != discover:
		case isFirstPage(q):
			s.ask(c, q)
		case !slices.Contains(c.paged, q.Method):
			c.paged = append(c.paged, q.Method)
		}
	}
}

// follow asks for a later page, unless that would only cost the server work.
func (s *Session) follow(c *instance, page record.Question) {
	if c.pages < maxPages && slices.Contains(c.paged, page.Method) {
		c.pages++
		s.ask(c, page)
	}
}

func (s *Session) ask(c *instance, q record.Question) {
	id := s.newID()
	c.open[id] = &request{Message: jsonrpc.Message{ID: id, Method: q.Method}, question: q, private: true}
	c.write(jsonrpc.Request(id, q.Method, q.Params))
}

// listChanged reports whether the host gets a copy's notification of a change. Some servers send
// one at every start, so before the first call the host hears only of a change that we can see.
func (s *Session) listChanged(c *instance, kind string) (pass bool) {
	switch {
	case !c.ready:
		return false // the lists are about to be compared
	case c.distrusted:
	case c.relists == maxRelists, c.stopping && c.called:
		s.distrust(c)
	case !c.stopping:
		c.relists++
		if s.compare(c, kind); !c.called && slices.Contains(s.kindsWhere(func(told) bool { return true }), kind) {
			return false
		}
	}
	s.untell(kind)
	return true
}

// untell is for a list that the host knows to be out of date.
func (s *Session) untell(kind string) {
	maps.DeleteFunc(s.told, func(q record.Question, _ told) bool { return kindOf(q.Method) == kind })
}

func (s *Session) kindsWhere(holds func(told) bool) (kinds []string) {
	for q, t := range s.told {
		if holds(t) && !slices.Contains(kinds, kindOf(q.Method)) {
			kinds = append(kinds, kindOf(q.Method))
		}
	}
	return kinds
}

// announceIfOther notifies the host if it was given another list than a.
func (s *Session) announceIfOther(a record.Answer) {
	if t, ok := s.told[a.Question]; ok && t.digest != a.Digest {
		s.untell(kindOf(a.Method))
		s.announce(kindOf(a.Method))
	}
}

// announceWhere notifies the host of lists that may have changed. If it does not ask for them, the
// next copy's are still compared.
func (s *Session) announceWhere(doubted func(told) bool) {
	for _, kind := range s.kindsWhere(doubted) {
		s.announce(kind)
	}
}

func (s *Session) announce(kind string) {
	if s.setup.hello != nil {
		s.toHost(jsonrpc.Request("", changeOf(kind), "{}"))
	}
	for id, r := range s.setup.listens {
		if string(paramsOf(r.Text).Notifications[kind+"ListChanged"]) == "true" {
			s.toHost(onSubscription(id, changeOf(kind), "{}"))
		}
	}
}
