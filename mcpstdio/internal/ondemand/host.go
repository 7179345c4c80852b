package ondemand

import (
	"fmt"
	"slices"

	"github.com/goproctree/go-proctree/mcpstdio/internal/jsonrpc"
	"github.com/goproctree/go-proctree/mcpstdio/internal/record"
)

// A request is something for a copy: also a notification, which has no ID, or a line that is
// no message, which has no Method either.
type request struct {
	jsonrpc.Message
	question  record.Question // zero for a call
	private   bool            // it is ours, and the host gets no answer
	cancelled bool
}

func (r *request) isQuestion() bool     { return r.question.Method != "" }
func (r *request) isNotification() bool { return r.ID == "" && r.Method != "" }
func (r *request) isCall() bool         { return !r.cancelled && !r.isQuestion() && !r.isNotification() }

// A parcel is a line that waits for a copy.
type parcel struct {
	requests []*request
	batch    bool
}

func (p parcel) hasCall() bool { return slices.ContainsFunc(p.requests, (*request).isCall) }

// wantsCopy is false for a notification, which waits until something else does.
func (p parcel) wantsCopy() bool {
	return slices.ContainsFunc(p.requests, func(r *request) bool { return !r.cancelled && !r.isNotification() })
}

func (p parcel) weight() (n int) {
	for _, r := range p.requests {
		n += len(r.Text)
	}
	return n
}

func (s *Session) fromHost(line []byte) {
	messages := jsonrpc.Parse(line)
	if messages == nil { // the server may make more of it
		s.hold(parcel{requests: []*request{{Message: jsonrpc.Message{Text: line}}}})
	}
	var batch []*request
	for _, m := range messages {
		switch {
		case m.Method == "":
			s.hostAnswered(m)
		case m.ID == "":
			s.hostNotified(m)
		case jsonrpc.IsBatch(line):
			batch = append(batch, s.accept(m))
		default:
			s.admit(s.accept(m))
		}
	}
	if batch != nil {
		s.hold(parcel{requests: batch, batch: true})
	}
}

func (s *Session) accept(m jsonrpc.Message) *request {
	r := &request{Message: m, question: questionOf(m, s.setup.client)}
	if m.Method == initialize {
		s.setup.client, s.client = r.question.Client, ""
	} else if r.isQuestion() && r.question.Client != s.setup.client { // it needs no handshake
		s.client = r.question.Client
	}
	s.open[r.ID] = r
	return r
}

// admit lets only a ping overtake a request that waits.
func (s *Session) admit(r *request) {
	if s.ready() != nil || !r.isQuestion() || r.Method != ping && s.wantsCopy() || !s.answerAlone(r) {
		s.hold(parcel{requests: []*request{r}})
	}
}

// hold keeps p for a copy, and wakes the server if p wants one.
func (s *Session) hold(p parcel) {
	if s.weight >= s.config.Limit && (s.serving || !p.wantsCopy()) {
		s.refuse(p, fmt.Sprintf("%d bytes are waiting for the server already", s.weight))
		return
	}
	s.waiting, s.weight = append(s.waiting, p), s.weight+p.weight()
	if !s.serving && p.wantsCopy() {
		s.serving = true
		go s.serve()
	}
}

func (s *Session) refuse(p parcel, reason string) {
	for _, r := range p.requests {
		if r.ID != "" && !r.cancelled {
			s.fail(r, "the request did not run: "+reason)
		}
	}
}

func (s *Session) fail(r *request, reason string) {
	delete(s.open, r.ID)
	s.toHost(jsonrpc.Failure(r.ID, reason))
}

// answerAlone answers a question without a copy, and reports whether it can.
func (s *Session) answerAlone(r *request) bool {
	a, ok := recall(s.config.Records.Load(s.config.Identity(), r.question.Client), r.question)
	switch {
	case ok && a.Roots != "" && s.roots.digest == "":
		s.awaitRoots(r)
		return true
	case ok && (a.Roots == "" || a.Roots == s.roots.digest):
		s.tell(a)
	case r.Method == ping, r.Method == setLevel && s.setup.accepts(paramsOf(r.Text).Level):
		a = record.Answer{Field: "result", Value: "{}"}
	default:
		return false
	}
	m := replay(a, r.ID)
	delete(s.open, r.ID)
	s.setup.note(r, m)
	s.toHost(m.Text)
	return true
}

func (s *Session) hostNotified(m jsonrpc.Message) {
	c := s.ready()
	switch m.Method {
	case cancelled:
		s.cancel(m)
		return
	case initialized:
		if s.setup.initialized = m.Text; c == nil && s.setup.hello != nil {
			return // it follows the replayed handshake
		}
	case rootsChanged:
		if s.roots.digest = ""; s.copy == nil || s.copy.stopping {
			s.announceWhere(func(t told) bool { return t.roots != "" })
			return
		}
	}
	s.hold(parcel{requests: []*request{{Message: m}}})
}

// cancel owes the request no answer, as the protocol says, but passes one on.
func (s *Session) cancel(m jsonrpc.Message) {
	id := paramsOf(m.Text).RequestID
	r, listening := s.open[id], s.setup.listens[id] != nil
	if r != nil {
		r.cancelled = true
	}
	delete(s.open, id)
	delete(s.setup.listens, id)
	if c := s.ready(); c != nil && (r == nil || listening || c.open[id] != nil) { // not one that is still waiting
		if c.called {
			c.use()
		}
		delete(c.open, id)
		c.write(m.Text)
	}
}

// hostAnswered drops an answer to a copy that has ended.
func (s *Session) hostAnswered(m jsonrpc.Message) {
	if m.ID != "" && m.ID == s.roots.asked {
		s.gotRoots(m)
		return
	}
	c := s.copy
	if c == nil {
		return
	}
	asked, ok := c.asked[m.ID]
	if !ok {
		return
	}
	delete(c.asked, m.ID)
	if asked.Method == listRoots {
		c.roots = rootsOf(m)
		s.pauseForRoots(c)
	}
	if asked.ID != m.ID {
		m.Text = jsonrpc.WithID(m.Text, asked.ID, "id")
	}
	c.write(m.Text)
	if asked.Method != ping && c.called {
		c.use()
	}
}
