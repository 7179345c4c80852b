package ondemand

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/goproctree/go-proctree/internal/stream"
	"github.com/goproctree/go-proctree/mcpstdio/internal/jsonrpc"
	"github.com/goproctree/go-proctree/mcpstdio/internal/record"
)

const (
	hello     = `{"protocolVersion":"2025-11-25","capabilities":{}}`
	welcome   = `{"protocolVersion":"2025-11-25","capabilities":{"logging":{}}}`
	meta      = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
	modern    = `{` + meta + `}`
	listening = `{"notifications":{"toolsListChanged":true},` + meta + `}`
	tools     = `{"tools": [{"name":"<a>", "n":1.50}]}`
	others    = `{"tools":[{"name":"b"}]}`

	toolsChanged = "notifications/tools/list_changed"
)

// A side is the test's end of a pipe of messages, as the host or as a copy.
type side struct {
	t   *testing.T
	out io.Writer

	mu  sync.Mutex
	got []string
}

func (s *side) collect(in io.Reader) {
	for lines := bufio.NewReader(in); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		s.mu.Lock()
		s.got = append(s.got, strings.TrimSpace(line))
		s.mu.Unlock()
	}
}

// take returns what has come since the last look, once all is quiet.
func (s *side) take() []string {
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	got := s.got
	s.got = nil
	return got
}

// gets requires one new line for each part, in order, and returns the id of the last.
func (s *side) gets(parts ...string) (id jsonrpc.ID) {
	s.t.Helper()
	got := s.take()
	if !slices.EqualFunc(got, parts, strings.Contains) {
		s.t.Fatalf("got %q, want lines with %q", got, parts)
	}
	if len(got) > 0 {
		if messages := jsonrpc.Parse([]byte(got[len(got)-1])); messages != nil {
			id = messages[0].ID
		}
	}
	return id
}

func (s *side) write(line []byte) {
	_, _ = s.out.Write(append(line, '\n')) // what follows shows whether it came
	synctest.Wait()
}

func (s *side) asks(id jsonrpc.ID, method, params string) {
	s.write(jsonrpc.Request(id, method, params))
}
func (s *side) says(method, params string)           { s.asks("", method, params) }
func (s *side) answers(id jsonrpc.ID, result string) { s.write(jsonrpc.Answer(id, "result", result)) }

func (s *side) refuses(id jsonrpc.ID, code int) {
	s.write(jsonrpc.Answer(id, "error", fmt.Sprintf(`{"code":%d,"message":"no"}`, code)))
}

// A fakeCopy is a Copy in memory.
type fakeCopy struct {
	side
	stdin, stdout stream.Queue
	lines         *bufio.Reader
	done          chan struct{}

	once      sync.Once
	err       error
	lingers   bool // it does not exit when its input ends
	processes []int
}

func newFakeCopy(t *testing.T) *fakeCopy {
	c := &fakeCopy{stdin: stream.Queue{Limit: queueSize}, stdout: stream.Queue{Limit: queueSize}, done: make(chan struct{}), processes: []int{1}}
	c.t, c.out, c.lines = t, &c.stdout, bufio.NewReader(&c.stdout)
	return c
}

func (c *fakeCopy) exit(err error) {
	c.once.Do(func() {
		c.err = err
		c.stdin.Close()
		c.stdout.Close()
		close(c.done)
	})
}

func (c *fakeCopy) set(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}

func (c *fakeCopy) crashes() {
	c.exit(errors.New("it crashed"))
	synctest.Wait()
}

func (c *fakeCopy) Next() ([]byte, []jsonrpc.Message, error) {
	line, err := c.lines.ReadBytes('\n')
	if err != nil {
		return nil, nil, c.err
	}
	return line, jsonrpc.Parse(line[:len(line)-1]), nil
}

func (c *fakeCopy) Processes() (pids []int, _ error) {
	c.set(func() { pids = c.processes })
	return pids, nil
}

func (c *fakeCopy) Write(p []byte) (int, error) { return c.stdin.Write(p) }
func (c *fakeCopy) CloseWrite()                 { c.stdin.Close() }
func (c *fakeCopy) Fail(reason string)          { c.exit(errors.New(reason)) }
func (c *fakeCopy) Warn(text string)            { c.t.Error(text) }
func (c *fakeCopy) Done() <-chan struct{}       { return c.done }
func (c *fakeCopy) Close()                      { <-c.done }

// A rig is a session, with the test as its host and as each of its copies.
type rig struct {
	side
	session *Session
	copies  chan *fakeCopy
}

// sessions runs test in a bubble. Its sessions share their records.
func sessions(t *testing.T, test func(t *testing.T, open func(idle time.Duration) *rig)) {
	records := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		test(t, func(idle time.Duration) *rig {
			r := &rig{copies: make(chan *fakeCopy, 10)}
			r.connect(t, records, idle, func() (Copy, error) {
				c := newFakeCopy(t)
				go func() {
					c.collect(&c.stdin)
					c.set(func() {
						if !c.lingers {
							c.exit(io.EOF)
						}
					})
				}()
				r.copies <- c
				return c, nil
			})
			return r
		})
	})
}

func (r *rig) connect(t *testing.T, records string, idle time.Duration, start func() (Copy, error)) {
	r.session = New(Config{
		Start:    start,
		Identity: func() record.Server { return "server" },
		Records:  record.Folder{Path: records},
		Idle:     idle,
		Delay:    func(earlier int) time.Duration { return time.Second << min(earlier, 3) },
		Limit:    1 << 20,
	})
	r.t, r.out = t, r.session
	go r.collect(r.session)
	t.Cleanup(r.closes)
}

func (r *rig) closes() {
	r.session.CloseWrite()
	<-r.session.Done()
}

// starts requires a new copy.
func (r *rig) starts() *fakeCopy {
	r.t.Helper()
	if synctest.Wait(); len(r.copies) != 1 {
		r.t.Fatalf("%d copies were started", len(r.copies))
	}
	return <-r.copies
}

func (r *rig) sleeps() {
	r.t.Helper()
	if synctest.Wait(); len(r.copies) > 0 {
		r.t.Fatal("a copy was started")
	}
}

// records is a first session's handshake and list.
func (r *rig) records() *fakeCopy {
	r.t.Helper()
	r.asks("1", initialize, hello)
	c := r.starts()
	c.answers(c.gets(initialize), welcome)
	r.says(initialized, "{}")
	r.asks("2", "tools/list", "{}")
	c.answers(c.gets(initialized, "tools/list"), tools)
	r.gets(welcome, tools)
	return c
}

// recalls is the same in a later session.
func (r *rig) recalls(want string) *rig {
	r.t.Helper()
	r.asks(`"a"`, initialize, hello)
	r.says(initialized, "{}")
	r.asks(`"b"`, "tools/list", `{"_meta":{"progressToken":3}}`)
	r.gets(`"id":"a","result":`+welcome, `"id":"b","result":`+want)
	r.sleeps()
	return r
}

// wakes makes a call that takes a start, up to where the copy has it.
func (r *rig) wakes(id jsonrpc.ID, list string) *fakeCopy {
	r.t.Helper()
	r.asks(id, "tools/call", "{}")
	c := r.starts()
	c.answers(c.gets(initialize), welcome)
	c.answers(c.gets(initialized, "tools/list"), list)
	c.gets(`"id":` + string(id) + `,"method":"tools/call"`)
	return c
}

// endsIn requires that c runs for just so long.
func (c *fakeCopy) endsIn(d time.Duration) {
	c.t.Helper()
	began := time.Now()
	select {
	case <-c.done:
	case <-time.After(forEver):
	}
	if took := time.Since(began); took != d {
		c.t.Fatalf("the copy ran for %v, want %v", took, d)
	}
	synctest.Wait()
}

const forEver = 10 * time.Hour
