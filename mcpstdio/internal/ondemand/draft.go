package ondemand

import (
	"maps"
	"slices"

	"github.com/goproctree/go-proctree/mcpstdio/internal/jsonrpc"
	"github.com/goproctree/go-proctree/mcpstdio/internal/record"
)

// A draft is the record that a copy is making.
type draft struct {
	identity record.Server
	answers  map[record.Question]record.Answer
	size     int
	unsaved  map[string]bool // the clients whose answers have changed
	roots    string          // a digest of those that the copy was last given

	distrusted bool // it records no more
	warned     bool
}

func newDraft(identity record.Server) draft {
	return draft{identity: identity, answers: map[record.Question]record.Answer{}, unsaved: map[string]bool{}}
}

// recall returns the answer to q, if it may be given. A list must be whole, since its cursors
// may mean nothing to another copy.
func recall(answers map[record.Question]record.Answer, q record.Question) (record.Answer, bool) {
	a := answers[q]
	if !isFirstPage(q) {
		return a, a.Fresh()
	}
	for page, left := a, len(answers); page.Fresh() && left > 0; left-- {
		next, more := nextPage(page)
		if !more {
			return a, true
		}
		page = answers[next]
	}
	return a, false
}

// learn takes in c's answer to a question.
func (s *Session) learn(c *instance, r *request, m jsonrpc.Message) {
	a := answerOf(r.question, m)
	if kindOf(a.Method) != "" {
		a.Roots = c.roots
	}
	next, more := nextPage(a)
	if r.private {
		s.announceIfOther(a)
		if more {
			s.follow(c, next)
		}
	} else {
		s.tell(a)
	}

	switch recorded, ok := c.answers[a.Question]; {
	case a.Method == initialize && m.Failed:
		s.distrust(c) // the refusal of server/discover that led here may be out of date too
	case c.called && ok && kindOf(a.Method) != "" && recorded.Digest != a.Digest:
		s.distrust(c) // only a new copy can tell whether the change lasts
	case !c.called && !c.distrusted:
		s.noteRefusal(c, a)
		if c.keep(a); !more && len(c.unsaved) > 0 && !c.beingCompared() {
			s.save(c)
		}
	}
}

// noteRefusal records how an older server took server/discover: with any error, with silence, or by
// crashing. Only its accepting initialize tells that from a passing fault.
func (s *Session) noteRefusal(c *instance, a record.Answer) {
	switch {
	case a.Method == discover && a.Field == "error":
		s.refusal = a
	case a.Method == discover:
		s.refusal = record.Answer{}
	case a.Method == initialize && s.refusal.Method != "":
		s.refusal.Made, s.refusal.Life = a.Made, a.Life
		c.keep(s.refusal)
		s.refusal = record.Answer{}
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
