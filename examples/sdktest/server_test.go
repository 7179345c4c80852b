package sdktest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/mcpstdio"
)

const serveArg = "serve-mcp"

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == serveArg {
		time.AfterFunc(fixture.Lifetime, func() { syscall.Exit(fixture.ExitExpired) })
		serve()
		if len(os.Args) > 2 {
			runFixture(os.Args[2:])
		}
		syscall.Exit(0) // under the race detector os.Exit sleeps for a second
	}
	m.Run()
}

// server returns a server that runs atEnd once its stdin has ended.
func server(atEnd ...fixture.Step) mcpstdio.Server {
	s := mcpstdio.Server{Command: fixture.Path(), Args: []string{serveArg}, Stderr: io.Discard, ExitWait: time.Hour}
	if len(atEnd) > 0 {
		s.Args = append(s.Args, fixture.Args(atEnd...)...)
	}
	return s
}

// runFixture runs a fixture's arguments in a child that shares the output.
func runFixture(args []string) {
	cmd := fixture.Command()
	cmd.Args = append(cmd.Args[:1], args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if cmd.Run() != nil {
		syscall.Exit(fixture.ExitFailed)
	}
}

// script is the argument of a tool that runs steps before it does anything else.
func script(steps ...fixture.Step) string { return strings.Join(fixture.Args(steps...), " ") }

type request struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Name      string
		Arguments struct{ Message string }
	}
}

// serve speaks MCP with no SDK, so that it can break the rules.
func serve() {
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 8<<20)
	for lines.Scan() {
		var r request
		if json.Unmarshal(lines.Bytes(), &r) != nil || r.ID == nil {
			continue
		}
		switch r.Method {
		case "initialize":
			fmt.Println(r.result(`{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"rude","version":"1"}}`))
		case "tools/call":
			r.call()
		default:
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"no such method"}}`+"\n", r.ID)
		}
	}
}

func (r request) call() {
	text := r.Params.Arguments.Message
	switch r.Params.Name {
	case "echo":
		fmt.Println(r.answer(text))
	case "getenv":
		fmt.Println(r.answer(os.Getenv(text)))
	case "repeat":
		size, _ := strconv.Atoi(text)
		// Wine can lose a thread that writes 64 KiB to a pipe in one call.
		for piece := range slices.Chunk([]byte(r.answer(strings.Repeat("x", size))+"\n"), 32<<10) {
			_, _ = os.Stdout.Write(piece)
		}
	case "run":
		runFixture(strings.Fields(text))
		fmt.Println(r.answer("ran"))
	case "crash":
		runFixture(strings.Fields(text))
		syscall.Exit(5)
	case "go deaf":
		fmt.Println(r.answer("deaf"))
		_, _ = os.Stdin.Read(make([]byte, 1)) // the start of the next request
		runFixture(strings.Fields(text))
	case "garble":
		const note = `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`
		answer := r.answer(text)
		fmt.Print("\ufeff" + note + "\r\n" + note + " \n" + answer[:10])
		time.Sleep(20 * time.Millisecond)
		fmt.Print(answer[10:] + "\r\n")
	}
}

func (r request) answer(text string) string {
	quoted, _ := json.Marshal(text)
	return r.result(`{"content":[{"type":"text","text":` + string(quoted) + `}]}`)
}

func (r request) result(result string) string {
	return `{"jsonrpc":"2.0","id":` + string(r.ID) + `,"result":` + result + `}`
}
