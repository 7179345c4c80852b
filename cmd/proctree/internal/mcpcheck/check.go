// Package mcpcheck tries an MCP server, and reports how it fared in words that
// are safe to show: they hold no control character and no environment value.
package mcpcheck

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/mcpcheck/client"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/redact"
	"github.com/goproctree/go-proctree/internal/environ"
	"github.com/goproctree/go-proctree/mcpstdio"
	"github.com/goproctree/go-proctree/proctree"
)

// A Checker holds what the checks of several servers share.
type Checker struct {
	Timeout time.Duration     // from a server's start to its last page of tools; 0 is none
	Version string            // ours, for the handshake
	Hidden  map[string]string // variables to hide besides those of a server's environment
}

// A Report is the outcome of one check.
type Report struct {
	Cause, Fix string // both empty if the server works

	Startup  time.Duration // until the handshake was complete
	Protocol string        // empty if it never was
	Tools    []string

	StrayLines    int
	Stray, Stderr []string // the last lines of each
	Ended         string   // empty if nothing ran
	Leftovers     []proctree.Process
	Note          string
}

// The stages of a session, as they read after "during".
const (
	stageHandshake = "the handshake"
	stageTools     = "tools/list"
)

// A session is one run of a server.
type session struct {
	server mcpstdio.Server
	stage  string // how far it came; empty if it did not start
	err    error

	startup  time.Duration
	protocol string
	tools    []string

	stderr, stray capture
	result        *proctree.Result
	connErr       error
}

type handshake func(*mcpclient.Client, context.Context) (version string, err error)

// Check starts server, shakes hands, lists its tools and closes it. When it
// returns, the server's tree is over.
func (c Checker) Check(ctx context.Context, server mcpstdio.Server) Report {
	s := c.run(ctx, server, (*mcpclient.Client).Handshake)
	var note string
	if s.stage == stageHandshake && s.exitedEarly() && len(s.result.Survivors) == 0 && ctx.Err() == nil {
		// The probe may be what ended it.
		switch again := c.run(ctx, server, (*mcpclient.Client).Initialize); {
		case again.protocol != "":
			s, note = again, "it exited when sent server/discover, and answered when started again without that"
		case !errors.Is(again.err, mcpclient.ErrEnded):
			s = again
		}
	}
	report := s.report(c.redactor(server), c.Timeout)
	report.Note = note
	return report
}

func (c Checker) run(ctx context.Context, server mcpstdio.Server, shake handshake) *session {
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.Timeout)
		defer cancel()
	}
	s := &session{server: server}
	server.Stderr, server.Stray = &s.stderr, &s.stray
	began := time.Now()
	conn, err := mcpstdio.Start(ctx, server)
	if err != nil {
		s.err = err
		return s
	}

	talking, stopTalking := context.WithCancel(ctx)
	client := mcpclient.New(talking, conn, c.Version)
	s.stage = stageHandshake
	if s.protocol, s.err = shake(client, talking); s.err == nil {
		s.startup, s.stage = time.Since(began), stageTools
		s.tools, s.err = client.Tools(talking)
	}
	stopTalking()

	_ = conn.Close() // its only failure is survivors, which the result lists
	s.result, s.connErr = conn.Cmd().Result(), conn.Err()
	return s
}

// exitedEarly reports whether the server exited while it owed an answer.
func (s *session) exitedEarly() bool {
	_, exited := errors.AsType[*proctree.ExitError](s.connErr)
	return exited && errors.Is(s.err, mcpclient.ErrEnded)
}

// redactor hides every value that server was given.
func (c Checker) redactor(server mcpstdio.Server) *redact.Redactor {
	r := new(redact.Redactor)
	for _, variables := range []map[string]string{server.Env, c.Hidden} {
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			r.Add(name, variables[name])
		}
	}
	withheld := server.Withheld()
	for _, entry := range os.Environ() {
		if name, value, ok := environ.Split(entry); ok && name[0] != '=' && !slices.Contains(withheld, name) {
			r.Add(name, value)
		}
	}
	return r
}

func (s *session) report(r *redact.Redactor, timeout time.Duration) Report {
	report := Report{Startup: s.startup, Protocol: s.protocol}
	if s.stage == "" {
		report.Cause, report.Fix = s.explainStart(r)
		return report
	}
	for _, name := range s.tools {
		report.Tools = append(report.Tools, r.Name(name))
	}
	report.Stray, report.StrayLines = s.stray.last(r, strayShown)
	report.Stderr, _ = s.stderr.last(r, stderrShown)
	report.Ended = describeEnd(s.result)
	for _, p := range slices.Concat(s.result.Leftovers, s.result.Survivors) {
		if !slices.ContainsFunc(report.Leftovers, func(q proctree.Process) bool { return q.Pid == p.Pid }) {
			report.Leftovers = append(report.Leftovers, redactProcess(r, p))
		}
	}
	report.Cause, report.Fix = s.explain(r, report, timeout)
	return report
}

func describeEnd(result *proctree.Result) string {
	switch {
	case !result.Stopped:
		return result.Exit.String()
	case result.EndedBy == proctree.StepKill:
		return "had to be killed"
	}
	return "had to be stopped"
}

func redactProcess(r *redact.Redactor, p proctree.Process) proctree.Process {
	p.Name = r.Name(p.Name)
	p.Args = slices.Clone(p.Args)
	for i, arg := range p.Args {
		p.Args[i] = r.Line(arg)
	}
	return p
}
