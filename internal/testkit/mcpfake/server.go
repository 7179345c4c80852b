// Package mcpfake has a small MCP server and host, for tests of what stands between them. The
// step fixture.ServeMCP runs the server in a process.
package mcpfake

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
)

// A Message is any message, with the fields that tests look at.
type Message struct {
	Text   string `json:"-"`
	ID     json.RawMessage
	Method string
	Params struct {
		Name      string
		RequestID json.RawMessage
	}
	Result json.RawMessage
	Error  struct{ Message string }
}

// Parse returns what it can of a line.
func Parse(line string) (m Message) {
	_ = json.Unmarshal([]byte(line), &m)
	m.Text = strings.TrimSpace(line)
	return m
}

// Pid returns the process that an answer from fixture.ServeMCP names, or 0.
func (m Message) Pid() int {
	var result struct{ Content [1]struct{ Text string } }
	_ = json.Unmarshal(m.Result, &result)
	pid, _ := strconv.Atoi(result.Content[0].Text)
	return pid
}

// A Server speaks both generations of the protocol, and serves calls side by side.
type Server struct {
	Tools    func() string            // the name of its one tool
	Received func(Message)            // sees each message first
	Call     func(tool string) string // returns the text of the answer
}

// Serve returns when in has ended, and every call has been answered.
func (s Server) Serve(in io.Reader, out io.Writer) {
	var writing sync.Mutex
	var calls sync.WaitGroup
	defer calls.Wait()
	send := func(fields string) {
		writing.Lock()
		defer writing.Unlock()
		_, _ = fmt.Fprintf(out, `{"jsonrpc":"2.0",%s}`+"\n", fields)
	}
	for lines := bufio.NewReader(in); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		m := Parse(line)
		s.Received(m)
		answer := func(result string) { send(fmt.Sprintf(`"id":%s,"result":%s`, m.ID, result)) }
		switch {
		case m.ID == nil, m.Method == "":
		case m.Method == "initialize":
			answer(`{"protocolVersion":"2025-11-25","capabilities":{"tools":{"listChanged":true},"logging":{}},"serverInfo":{"name":"fake","version":"1"}}`)
		case m.Method == "server/discover":
			answer(`{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{"listChanged":true}}}`)
		case m.Method == "subscriptions/listen":
			send(fmt.Sprintf(`"method":"notifications/subscriptions/acknowledged","params":{"_meta":{"io.modelcontextprotocol/subscriptionId":%s},"notifications":{"toolsListChanged":true}}`, m.ID))
		case m.Method == "tools/list":
			answer(fmt.Sprintf(`{"tools":[{"name":%q,"inputSchema":{"type":"object"}}]}`, s.Tools()))
		case m.Method == "tools/call":
			calls.Go(func() { answer(fmt.Sprintf(`{"content":[{"type":"text","text":%q}]}`, s.Call(m.Params.Name))) })
		default:
			answer("{}")
		}
	}
}

// A Folder is what a test shares with the processes of a server.
type Folder string

// Server returns a server that lists the tool that SetTools last named, and logs what it receives.
func (f Folder) Server(call func(tool string) string) Server {
	return Server{
		Tools: func() string {
			name, _ := os.ReadFile(filepath.Join(string(f), "tools"))
			return string(name)
		},
		Received: func(m Message) {
			if log, err := os.OpenFile(filepath.Join(string(f), "log"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666); err == nil {
				_, _ = log.WriteString(m.Text + "\n")
				_ = log.Close()
			}
		},
		Call: call,
	}
}

// SetTools names the tool that the server lists.
func (f Folder) SetTools(name string) error {
	return os.WriteFile(filepath.Join(string(f), "tools"), []byte(name), 0o666)
}

// Received returns the messages that all copies of the server have had.
func (f Folder) Received() (messages []Message) {
	log, _ := os.ReadFile(filepath.Join(string(f), "log")) // there may have been none
	for line := range strings.Lines(string(log)) {
		messages = append(messages, Parse(line))
	}
	return messages
}
