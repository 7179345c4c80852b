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

// A draft is the record that a copy is making.
type draft struct {
	identity record.Server
	answers  map[record.Question]record.Answer
	size     int
	unsaved  map[string]bool // the clients whose answers have changed
	roots    string          // a digest of those that the copy was last given

	pages, relists int
	differed       bool // a list was not as the host had been told
	distrusted     bool // it records no more
	warned         bool
}

func newDraft(identity record.Server) draft {
	return draft{identity: identity, answers: map[record.Question]record.Answer{}, unsaved: map[string]bool{}}
}

// tell notes that the host has been given a.
func (s *Session) tell(a record.Answer) {
	isList := kindOf(a.Method) != ""
	if a.Method == initialize {
		s.client = a.Client
	}
	if isList && isFirstPage(a.Question) {
		maps.DeleteFunc(s.told, func(q record.Question, _ string) bool { return q.Method == a.Method })
	}
	if isList && len(s.told) < 4*maxPages {
		s.told[a.Question] = a.Digest
	}
}

// compare asks c for the lists that the host has been told, or the record holds. If change is
// not empty, it asks only for those of which that notification tells.
func (s *Session) compare(c *instance, change string) {
	questions := maps.Clone(s.told)
	if s.client != "" {
		for q := range s.config.Records.Load(c.identity, s.client) {
			questions[q] = ""
		}
	}
	for q := range questions {
		if kind := kindOf(q.Method); kind != "" && isFirstPage(q) && (change == "" || change == changeOf(kind)) || q.Method == discover && change == "" {
			s.ask(c, q)
		}
	}
}

func (s *Session) ask(c *instance, q record.Question) {
	id := s.newID()
	c.open[id] = &request{Message: jsonrpc.Message{ID: id, Method: q.Method}, question: q, private: true}
	c.write(jsonrpc.Request(id, q.Method, q.Params))
}

// listChanged reports whether the host gets a copy's notification of a change. Some servers send
// one at every start, so before the first call the host hears only of a change that we can see.
func (s *Session) listChanged(c *instance, change string) bool {
	switch {
	case !c.ready:
		return false // the lists are about to be compared
	case c.called && c.differed, !c.called && c.relists == maxRelists:
		s.distrust(c) // it may have been late with its tools
		return true
	case c.called, c.stopping:
		return true
	}
	c.relists++
	s.compare(c, change)
	for q := range s.told {
		if changeOf(kindOf(q.Method)) == change {
			return false
		}
	}
	return true
}

// learn takes in c's answer to a question.
func (s *Session) learn(c *instance, r *request, m jsonrpc.Message) {
	a, more := answerOf(r.question, m), false
	if kindOf(a.Method) != "" {
		a.Roots = c.roots
		next := read[body]([]byte(a.Value)).NextCursor
		if more = next != ""; more && r.private && c.pages < maxPages {
			c.pages++
			s.ask(c, withCursor(a.Question, next))
		}
	}
	if !r.private {
		s.tell(a)
	} else if s.announceIfOther(a) {
		c.differed = true
	}
	switch {
	case a.Method == initialize && m.Failed:
		s.distrust(c) // the refusal of server/discover that led here may be out of date too
	case !c.called && !c.distrusted:
		if c.keep(a); !more && len(c.unsaved) > 0 && !c.beingCompared() {
			s.save(c)
		}
	}
}

func (c *instance) beingCompared() bool {
	for _, r := range c.open {
		if r.private {
			return true
		}
	}
	return false
}

// keep leaves room in the file for escapes.
func (d *draft) keep(a record.Answer) {
	weight := func(a record.Answer) int { return len(a.Params) + len(a.Value) + len(a.Digest) }
	old := d.answers[a.Question]
	if old.Digest == a.Digest && old.Roots == a.Roots && old.Fresh() {
		return
	}
	delete(d.answers, a.Question)
	if d.size -= weight(old); a.Life > 0 && d.size+weight(a) <= record.MaxSize/2 {
		d.answers[a.Question] = a
		d.size += weight(a)
	}
	d.unsaved[a.Client] = true
}

// save is done before the host has the answer, since it may then end us at once.
func (s *Session) save(c *instance) {
	for client := range c.unsaved {
		answers := slices.DeleteFunc(slices.Collect(maps.Values(c.answers)), func(a record.Answer) bool { return a.Client != client })
		if err := s.config.Records.Save(c.identity, client, answers); err != nil && !c.warned {
			c.warned = true
			go c.Warn("the server's answers cannot be recorded, so it starts with each session: " + err.Error())
		}
	}
	clear(c.unsaved)
}

func (s *Session) distrust(c *instance) {
	c.distrusted = true
	clear(c.answers)
	clear(c.unsaved)
	s.config.Records.Forget(c.identity)
}

// announceIfOther notifies the host if it was given another list than a, and reports whether it was.
func (s *Session) announceIfOther(a record.Answer) bool {
	if told, ok := s.told[a.Question]; !ok || told == a.Digest {
		return false
	}
	kind := kindOf(a.Method)
	maps.DeleteFunc(s.told, func(q record.Question, _ string) bool { return kindOf(q.Method) == kind })
	if s.setup.hello != nil {
		s.toHost(jsonrpc.Request("", changeOf(kind), "{}"))
	}
	for id, r := range s.setup.listens {
		if string(paramsOf(r.Text).Notifications[kind+"ListChanged"]) == "true" {
			s.toHost(onSubscription(id, changeOf(kind), "{}"))
		}
	}
	return true
}
