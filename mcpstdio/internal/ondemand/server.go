package ondemand

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/goproctree/go-proctree/mcpstdio/internal/jsonrpc"
)

// fromCopy passes on a line of c's, but for what is ours.
func (s *Session) fromCopy(c *instance, line []byte, messages []jsonrpc.Message) {
	if !c.answered && slices.ContainsFunc(messages, isReply) { // only this goroutine sets that
		s.firstAnswer(c)
	}
	s.locked(func() {
		var answers [][]byte
		for _, m := range messages {
			switch {
			case m.Method != "" && m.ID != "":
				s.copyAsked(c, m)
			case m.Method != "":
				s.copyNotified(c, m)
			case !s.copyAnswered(c, m.ID, m):
			case jsonrpc.IsBatch(line):
				answers = append(answers, m.Text)
			default:
				s.toHost(m.Text)
			}
		}
		if answers != nil {
			s.toHost(jsonrpc.Batch(answers))
		}
	})
}

func isReply(m jsonrpc.Message) bool { return m.Method == "" || m.Method == acknowledged }

func (s *Session) firstAnswer(c *instance) {
	processes, _ := c.Processes() // without them, every process counts as gained
	s.locked(func() {
		if c.answered = true; !c.called {
			c.original = processes
			c.use()
			time.AfterFunc(compareWait, func() { s.locked(func() { c.overdue = true }) })
		}
	})
}

// copyAnswered takes in an answer or an acknowledgement, and reports whether the host gets it.
func (s *Session) copyAnswered(c *instance, id jsonrpc.ID, m jsonrpc.Message) bool {
	r := c.open[id]
	delete(c.open, id)
	if r != nil && r.isQuestion() {
		defer s.learn(c, r, m) // last, when it is known what more is being asked
	}
	switch {
	case s.setup.listens[id] != nil && m.Method == "":
		return s.endListen(c, id)
	case r == nil:
		return m.Method == "" // it was cancelled; or this is a second acknowledgement
	case r.private && r.Method == initialize && m.Failed:
		c.giveUp("it refused the handshake that it had accepted before: " + errorOf(m.Text).Message)
		return false
	case r.private && r.Method == initialize:
		if now, before := resultOf(m.Text).ProtocolVersion, s.setup.welcome.ProtocolVersion; now != before {
			go c.Warn(fmt.Sprintf("the server now speaks version %q of the protocol, and the host %q; reconnect it", now, before))
		}
		s.resume(c)
		return false
	case r.private:
		return false
	}
	delete(s.open, id)
	s.setup.note(r, m)
	if r.isCall() {
		s.failures = 0
		c.served(r, m)
	} else if r.Method == initialize {
		s.abandonDiscovery(c)
	}
	return true
}

// abandonDiscovery is for an older server that ignores what it does not know. The host has moved on.
func (s *Session) abandonDiscovery(c *instance) {
	for id, r := range c.open {
		if r.Method == discover {
			delete(s.open, id)
			delete(c.open, id)
		}
	}
}

// endListen reports whether the host learns that the copy has ended a listen. One that we
// stop may do so on its way out, but the next will take it up.
func (s *Session) endListen(c *instance, id jsonrpc.ID) bool {
	if c.stopping && s.closed.Err() == nil {
		return false
	}
	delete(s.setup.listens, id)
	return true
}

func (s *Session) copyAsked(c *instance, m jsonrpc.Message) {
	if c.stopping { // it would not get the answer
		return
	}
	id := m.ID
	if s.starts > 1 { // each copy counts from the same number, and the host may still answer an earlier one
		id = s.newID()
		m.Text = jsonrpc.WithID(m.Text, id, "id")
	}
	c.asked[id] = jsonrpc.Message{ID: m.ID, Method: m.Method}
	s.toHost(m.Text)
}

func (s *Session) copyNotified(c *instance, m jsonrpc.Message) {
	pass := true
	switch m.Method {
	case acknowledged:
		pass = s.copyAnswered(c, paramsOf(m.Text).Meta.SubscriptionID, m)
	case cancelled:
		m.Text, pass = s.copyCancelled(c, m)
	case changeOf("tools"), changeOf("prompts"), changeOf("resources"):
		pass = s.listChanged(c, strings.Split(m.Method, "/")[1])
	case "notifications/tasks", "notifications/tasks/status":
		c.noteTask(paramsOf(m.Text))
	}
	if pass {
		s.toHost(m.Text)
	}
}

func (s *Session) copyCancelled(c *instance, m jsonrpc.Message) (text []byte, pass bool) {
	id := paramsOf(m.Text).RequestID
	for seen, asked := range c.asked {
		if asked.ID == id {
			delete(c.asked, seen)
			return jsonrpc.WithID(m.Text, seen, "params", "requestId"), true
		}
	}
	return m.Text, s.setup.listens[id] != nil && s.endListen(c, id)
}
