// Shelltool is an MCP server that runs shell commands for an agent. Each command
// has a timeout and bounded output. What it leaves running in the background is
// a job, which can be listed, read and stopped, and which ends with the server.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/goproctree/go-proctree/capture"
	"github.com/goproctree/go-proctree/proctree"
)

const outputLimit = 16 << 10

// A job is a command that has left processes running.
type job struct {
	id      int
	command string
	tree    *proctree.Cmd
	output  *capture.Buffer
}

type shell struct {
	mu     sync.Mutex
	jobs   []*job
	lastID int
}

type runInput struct {
	Command string  `json:"command" jsonschema:"a shell command; end a part with & to leave it running"`
	Timeout float64 `json:"timeout,omitempty" jsonschema:"seconds before the command is stopped (default 60)"`
}

type jobInput struct {
	Job int `json:"job" jsonschema:"a job's number"`
}

func (s *shell) run(ctx context.Context, in runInput) (string, error) {
	cmd := proctree.Command("sh", "-c", in.Command)
	if runtime.GOOS == "windows" {
		cmd = proctree.Command("powershell", "-NoProfile", "-Command", in.Command)
	}
	output := &capture.Buffer{Limit: outputLimit}
	cmd.Stdout, cmd.Stderr = output, output
	cmd.HoldLeftovers = true
	if err := cmd.Start(); err != nil {
		return "", err
	}

	// The timeout covers the command alone, not the jobs that it starts.
	timeout := time.Duration(cmp.Or(min(in.Timeout, 1e6), 60) * float64(time.Second))
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	exit, err := cmd.WaitRoot(ctx)
	if err != nil {
		err = errors.Join(err, cmd.Stop(context.Background()))
		return "", fmt.Errorf("%s\n[stopped: %w]", output, err)
	}
	if members, _ := cmd.Members(); len(members) > 0 {
		id := s.add(&job{command: in.Command, tree: cmd, output: output})
		return fmt.Sprintf("%s\n[%v; job %d runs on]", output, exit, id), nil
	}
	<-cmd.Done()
	return fmt.Sprintf("%s\n[%v]", output, exit), nil
}

func (s *shell) list(context.Context, struct{}) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var text strings.Builder
	for _, j := range s.jobs {
		members, _ := j.tree.Members() // none once the job has ended
		fmt.Fprintf(&text, "job %d: %q, processes %v\n", j.id, j.command, members)
	}
	return cmp.Or(text.String(), "no jobs"), nil
}

func (s *shell) read(_ context.Context, in jobInput) (string, error) {
	j, err := s.find(in.Job)
	if err != nil {
		return "", err
	}
	return j.output.String(), nil
}

func (s *shell) stop(ctx context.Context, in jobInput) (string, error) {
	j, err := s.find(in.Job)
	if err != nil {
		return "", err
	}
	if err := j.tree.Stop(ctx); err != nil {
		return "", err // it names the survivors
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.jobs = slices.DeleteFunc(s.jobs, func(other *job) bool { return other == j })
	return fmt.Sprintf("%s\n[job %d stopped]", j.output, j.id), nil
}

func (s *shell) add(j *job) (id int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastID++
	j.id, s.jobs = s.lastID, append(s.jobs, j)
	return j.id
}

func (s *shell) find(id int) (*job, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.jobs, func(j *job) bool { return j.id == id }); i >= 0 {
		return s.jobs[i], nil
	}
	return nil, fmt.Errorf("there is no job %d", id)
}

// addTool adds a tool that answers with text.
func addTool[In any](server *mcp.Server, name, description string, do func(context.Context, In) (string, error)) {
	mcp.AddTool(server, &mcp.Tool{Name: name, Description: description},
		func(ctx context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
			text, err := do(ctx, in)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, err
		})
}

// Nothing here cleans up: when the server exits or is killed, its jobs end.
func main() {
	var s shell
	server := mcp.NewServer(&mcp.Implementation{Name: "shelltool", Version: "1.0.0"}, nil)
	addTool(server, "run", "Runs a shell command and returns its output and status", s.run)
	addTool(server, "jobs", "Lists the background jobs", s.list)
	addTool(server, "read", "Returns a job's output so far", s.read)
	addTool(server, "stop", "Stops a job and all that it started", s.stop)
	if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Fatal(err)
	}
}
