package mcpfake

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

// A Host is a client of the older protocol that makes one request at a time.
type Host struct {
	Notified []string // the methods of all else that it has read

	t      testing.TB
	out    io.Writer
	in     *bufio.Reader
	lastID int
}

// Connect makes the handshake with a server that writes to in and reads out.
func Connect(t testing.TB, in io.Reader, out io.Writer) *Host {
	t.Helper()
	h := NewHost(t, in, out)
	if m := h.Initialize(); m.Result == nil {
		t.Fatalf("the handshake gave %s", m.Text)
	}
	return h
}

// NewHost is Connect without the handshake.
func NewHost(t testing.TB, in io.Reader, out io.Writer) *Host {
	return &Host{t: t, out: out, in: bufio.NewReader(in)}
}

// Initialize makes the handshake, and returns the server's answer.
func (h *Host) Initialize() Message {
	h.t.Helper()
	m := h.Ask("initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"fake","version":"1"}}`)
	_, _ = fmt.Fprintln(h.out, `{"jsonrpc":"2.0","method":"notifications/initialized"}`) // the next request would show a failure
	return m
}

// Call calls a tool, and returns the answer.
func (h *Host) Call(tool string) Message {
	h.t.Helper()
	return h.Ask("tools/call", fmt.Sprintf(`{"name":%q}`, tool))
}

// Ask sends a request, and returns the answer.
func (h *Host) Ask(method, params string) Message {
	h.t.Helper()
	return h.Await(h.Send(method, params))
}

// Send sends a request, and returns its id.
func (h *Host) Send(method, params string) int {
	h.t.Helper()
	h.lastID++
	if _, err := fmt.Fprintf(h.out, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", h.lastID, method, params); err != nil {
		h.t.Fatalf("sending %s: %v", method, err)
	}
	return h.lastID
}

// Await returns the next answer, which must have this id.
func (h *Host) Await(id int) Message {
	h.t.Helper()
	for {
		lines := make(chan string, 1)
		go func() {
			line, _ := h.in.ReadString('\n')
			lines <- line
		}()
		var m Message
		select {
		case line := <-lines:
			m = Parse(line)
		case <-time.After(witness.Patience):
		}
		switch {
		case m.Method != "":
			h.Notified = append(h.Notified, m.Method)
		case string(m.ID) == strconv.Itoa(id):
			return m
		default:
			h.t.Fatalf("got %q, want the answer to request %d", m.Text, id)
		}
	}
}
