package ondemand

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/stream"
	"github.com/goproctree/go-proctree/mcpstdio/internal/jsonrpc"
	"github.com/goproctree/go-proctree/mcpstdio/internal/record"
)

// An instance is a Copy, and what the session knows of it.
type instance struct {
	Copy
	in      stream.Queue
	started time.Time

	ready    bool // it has had the host's setup
	answered bool
	overdue  bool // compareWait has passed since then
	pauses   int  // the waits of rootsWait that are under way
	called   bool
	stopping bool // nothing more is sent to it
	retired  bool // it is stopping for no fault of its own

	open  map[jsonrpc.ID]*request        // sent to it
	asked map[jsonrpc.ID]jsonrpc.Message // its requests without their text, by the id that the host sees

	comparison
	draft
	usage
}

func (c *instance) write(message []byte) {
	if !c.stopping {
		c.in.Put(message, newline)
	}
}

// retire has the copy asked to exit, once it has been sent all that is on its way.
func (c *instance) retire() {
	if !c.stopping {
		c.stopping, c.retired = true, true
		c.in.Close()
	}
}

func (c *instance) giveUp(reason string) {
	if !c.stopping {
		c.stopping = true
		go c.Fail(reason)
	}
}

// ready returns the copy that takes requests, or nil.
func (s *Session) ready() *instance {
	if c := s.copy; c != nil && c.ready && !c.stopping {
		return c
	}
	return nil
}

func (s *Session) wantsCopy() bool { return slices.ContainsFunc(s.waiting, parcel.wantsCopy) }

// advance follows each event. It sends what may be sent, and ends what is over.
func (s *Session) advance() {
	if c := s.ready(); c != nil {
		s.release(c)
	}
	if s.closed.Err() == nil || s.wantsCopy() {
		return
	}
	if s.copy != nil {
		s.copy.retire()
	}
	if !s.serving && !wait.Closed(s.done) {
		s.refuse(parcel{requests: s.roots.waiting}, "the connection was closed")
		s.out.Close()
		close(s.done)
	}
}

// sent notes that c has r.
func (s *Session) sent(c *instance, r *request) {
	if r.ID != "" {
		c.open[r.ID] = r
	}
	if r.isCall() {
		c.calling(r)
	} else if r.Method == discover { // until it says otherwise
		s.refusal = record.Answer{Question: r.question, Field: "error", Value: `{"code":-32601,"message":"Method not found"}`}
	}
}

// release sends what waits. The first call waits until the copy has finished starting, so that
// its answers and processes until then are what any new copy would have.
func (s *Session) release(c *instance) {
	for len(s.waiting) > 0 {
		p := s.waiting[0]
		if p.hasCall() && !c.called {
			if s.probe(c, p.requests[0]); len(c.open)+len(c.asked)+c.pauses > 0 && !c.overdue {
				return
			}
			s.save(c)
			c.called = true
		}
		s.waiting[0] = parcel{}
		s.waiting, s.weight = s.waiting[1:], s.weight-p.weight()

		var texts [][]byte
		for _, r := range p.requests {
			if !r.cancelled {
				texts = append(texts, r.Text)
				s.sent(c, r)
			}
		}
		if len(texts) > 0 && p.batch {
			c.write(jsonrpc.Batch(texts))
		} else if len(texts) > 0 {
			c.write(texts[0])
		}
	}
	s.waiting = nil
}

// serve runs one copy after another, for as long as any is wanted.
func (s *Session) serve() {
	for {
		var wanted bool
		var delay time.Duration
		s.locked(func() {
			wanted, delay = s.wantsCopy(), time.Until(s.notBefore)
			s.serving = wanted
		})
		if !wanted {
			return
		}
		if delay > 0 && s.closed.Err() == nil {
			wait.AtMost(delay, s.closed.Done())
			continue
		}
		identity := s.config.Identity()
		process, err := s.config.Start()
		if err != nil {
			s.locked(func() { s.failed(err) })
			continue
		}
		s.relay(&instance{
			Copy:    process,
			in:      stream.Queue{Limit: queueSize},
			started: time.Now(),
			open:    map[jsonrpc.ID]*request{},
			asked:   map[jsonrpc.ID]jsonrpc.Message{},
			draft:   newDraft(identity),
			usage:   newUsage(process),
		})
		process.Close()
	}
}

// locked makes an event of f.
func (s *Session) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
	s.advance()
}

// relay returns when the copy has no more to say.
func (s *Session) relay(c *instance) {
	s.locked(func() {
		s.copy = c
		if s.starts++; s.setup.hello != nil {
			c.repeat(s.setup.hello, s.newID())
		} else {
			s.resume(c)
		}
	})
	go func() {
		_, _ = io.Copy(c.Copy, &c.in) // a failure also ends its output
		c.in.Discard()
		c.CloseWrite()
	}()
	go s.watchIdle(c)
	go s.watchStart(c)
	for {
		line, messages, err := c.Next()
		if err != nil {
			s.locked(func() { s.ended(c, err) })
			return
		}
		s.fromCopy(c, line, messages)
		select {
		case <-s.out.Room():
		case <-c.Done(): // so there is little more
		}
	}
}

// watchStart gives up a copy that keeps requests waiting, and never answers.
func (s *Session) watchStart(c *instance) {
	for answered := false; !answered && !wait.AtMost(startLimit, c.Done()); {
		s.locked(func() {
			if answered = c.answered && c.ready; !answered && s.wantsCopy() {
				c.giveUp(fmt.Sprintf("it did not answer within %v", startLimit))
			}
		})
	}
}

// ended settles what was open between the host and c.
func (s *Session) ended(c *instance, err error) {
	s.copy, c.stopping = nil, true
	c.in.Discard()
	if errors.Is(err, io.EOF) {
		err = errors.New("the server was stopped")
	}
	for _, r := range c.open {
		switch {
		case r.private, r.cancelled:
		case r.isQuestion() && !c.answered:
			s.fail(r, "the server did not start: "+err.Error())
		default:
			s.fail(r, "the request got no answer, and may have run: "+err.Error())
		}
	}
	if time.Since(c.started) >= steadyAfter {
		s.failures = 0
	}
	if c.retired {
		s.save(c)
	} else {
		s.failed(err)
	}
	if s.closed.Err() != nil {
		return
	}
	for id := range c.asked { // or the user might be left with its dialog
		s.toHost(jsonrpc.Request("", cancelled, fmt.Sprintf(`{"requestId":%s,"reason":"the server has ended"}`, id)))
	}
}

// failed refuses all that waits, which might otherwise start copies for ever.
func (s *Session) failed(err error) {
	for _, p := range s.waiting {
		s.refuse(p, "the server did not start: "+err.Error())
	}
	s.waiting, s.weight = nil, 0
	s.notBefore = time.Now().Add(s.config.Delay(s.failures))
	s.failures++
}
