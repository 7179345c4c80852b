package ondemand

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/goproctree/go-proctree/internal/stream"
	"github.com/goproctree/go-proctree/mcpstdio/internal/jsonrpc"
	"github.com/goproctree/go-proctree/mcpstdio/internal/record"
)

// queueSize is how far either side may be ahead of the other, as in a pipe.
const queueSize = 64 << 10

// A Config is what a Session needs. Only Idle may be zero.
type Config struct {
	Start    func() (Copy, error) // called only when the last copy has been closed
	Identity func() record.Server // of a copy that would start now
	Records  record.Folder
	Idle     time.Duration
	Delay    func(earlier int) time.Duration // after a failure that follows so many others
	Limit    int                             // in bytes, on a line from the host and on all that wait
}

// A Copy is one run of the server.
type Copy interface {
	io.Writer

	// Next returns a line with its newline, and its messages. They last until the next call.
	// After the last it returns why the copy ended, or io.EOF if it ended as asked.
	Next() ([]byte, []jsonrpc.Message, error)

	CloseWrite()        // asks it to exit, and sees that it does
	Fail(reason string) // the same, with a reason for Next to give
	Warn(text string)   // writes to its log

	Processes() ([]int, error)
	Done() <-chan struct{} // closed when it has none
	Close()                // waits for that, after Next has failed
}

// A Session is the host's connection. Its methods are safe for concurrent use.
type Session struct {
	config Config
	out    stream.Queue // for the host

	reading, writing            sync.Mutex // held by Read and Write
	readDeadline, writeDeadline deadline

	closed context.Context // ends, under mu, when the host has no more to send
	close  context.CancelFunc
	done   chan struct{}

	mu      sync.Mutex
	partial []byte                  // the host's unfinished line
	open    map[jsonrpc.ID]*request // the host's requests that are owed an answer
	waiting []parcel                // for a copy, in order
	weight  int                     // of waiting, in bytes
	lastID  int                     // of our own
	setup   setup
	roots   roots

	client  string                   // whose record a new copy renews
	told    map[record.Question]told // each page of a list that the host has
	refusal record.Answer            // of server/discover, to be recorded if the older handshake then works

	serving   bool      // a goroutine runs serve
	copy      *instance // nil while none runs
	starts    int
	failures  int // in a row
	notBefore time.Time
}

// New returns a session that is asleep.
func New(config Config) *Session {
	s := &Session{
		config: config,
		out:    stream.Queue{Limit: queueSize},
		done:   make(chan struct{}),
		open:   map[jsonrpc.ID]*request{},
		told:   map[record.Question]told{},
		setup:  setup{subscriptions: map[string]*request{}, listens: map[jsonrpc.ID]*request{}},
		// Some servers take only numbers of 32 bits, and hosts count from 0 or 1.
		lastID: 1<<30 + rand.N(1<<29),
	}
	s.closed, s.close = context.WithCancel(context.Background())
	return s
}

func (s *Session) newID() jsonrpc.ID {
	s.lastID++
	return jsonrpc.ID(strconv.Itoa(s.lastID))
}

var newline = []byte("\n")

func (s *Session) toHost(message []byte) { s.out.Put(message, newline) }

// Read reads the messages for the host.
func (s *Session) Read(p []byte) (int, error) {
	s.reading.Lock()
	defer s.reading.Unlock()
	if len(p) == 0 {
		return 0, nil
	}
	if err := s.readDeadline.await(s.out.Ready(), s.done); err != nil {
		return 0, err
	}
	return s.out.Read(p)
}

// Write takes the host's messages, however they are split. It does not wait for a start. After
// CloseWrite it fails with [os.ErrClosed]. A line over the limit leaves the session fit only for that.
func (s *Session) Write(p []byte) (n int, err error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	for piece := range bytes.Lines(p) {
		if err := s.writeDeadline.await(s.room(), s.closed.Done()); err != nil {
			return n, err
		}
		if err := s.take(piece); err != nil {
			return n, err
		}
		n += len(piece)
	}
	return n, nil
}

// room holds up a host as a server would: while it does not read, or is not read.
func (s *Session) room() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.ready(); c != nil {
		return c.in.Room()
	}
	return s.out.Room()
}

func (s *Session) take(piece []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed.Err() != nil {
		return os.ErrClosed
	}
	if len(s.partial)+len(piece) > s.config.Limit {
		err := fmt.Errorf("mcpstdio: a message for a server on demand is longer than %d bytes", s.config.Limit)
		s.partial = nil
		s.toHost(jsonrpc.Failure("null", err.Error()))
		return err
	}
	s.partial = append(s.partial, piece...)
	if bytes.HasSuffix(piece, newline) {
		s.endLine()
	}
	return nil
}

func (s *Session) endLine() {
	line := jsonrpc.Trim(bytes.TrimSuffix(s.partial, newline))
	if s.partial = nil; len(line) > 0 {
		s.fromHost(line)
	}
	s.advance()
}

// SetReadDeadline is as in [net.Conn].
func (s *Session) SetReadDeadline(t time.Time) error { return s.readDeadline.set(t) }

// SetWriteDeadline is as in [net.Conn].
func (s *Session) SetWriteDeadline(t time.Time) error { return s.writeDeadline.set(t) }

// CloseWrite ends the session once a copy has been sent all that waits for one, and has exited.
func (s *Session) CloseWrite() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed.Err() == nil {
		s.close()
		s.endLine()
	}
}

// Discard drops what the host has yet to read, and all that would follow.
func (s *Session) Discard() { s.out.Discard() }

// Done returns a channel that is closed, after CloseWrite, when the last copy has been closed.
func (s *Session) Done() <-chan struct{} { return s.done }

// Unsent returns how many of the host's bytes have yet to be written to a copy.
func (s *Session) Unsent() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.copy != nil {
		return s.weight + s.copy.in.Len()
	}
	return s.weight
}

// Reload forgets all that is known of the server, stops its copy, and has the host list again.
func (s *Session) Reload() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.config.Records.Forget(s.config.Identity())
	s.failures, s.notBefore = 0, time.Time{}
	if c := s.copy; c != nil {
		for _, r := range c.open {
			if !r.private && r.isQuestion() && kindOf(r.Method) != "" {
				s.told[r.question] = told{} // it is about to be
			}
		}
		s.distrust(c)
		c.retire()
		time.AfterFunc(flushWait, c.CloseWrite)
	}
	s.announceWhere(func(told) bool { return true })
}
