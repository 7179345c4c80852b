package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/mcpcheck"
	"github.com/goproctree/go-proctree/internal/environ"
	"github.com/goproctree/go-proctree/mcpconfig"
	"github.com/goproctree/go-proctree/mcpstdio"
)

const mcpCheckDescription = `Starts a server, or those of a host's configuration file in parallel, completes
the handshake, lists the tools and closes it. Shows how each fared and, for a
failure, the cause and a likely fix. Environment values are shown as ${NAME}.
Exits with 1 if any server failed.

Examples:
  proctree mcp check -- npx -y @modelcontextprotocol/server-everything
  proctree mcp check --config .vscode/mcp.json
  proctree mcp check --json --inherit HTTPS_PROXY --config ~/.claude.json github`

const checksAtOnce = 32

// A checkRequest holds the flags of mcp check.
type checkRequest struct {
	json         bool
	timeout      time.Duration
	config       string
	env, inherit []string
}

// A checkedServer is a server's entry and, once it is known, its outcome.
type checkedServer struct {
	mcpconfig.Entry
	mcpcheck.Report
}

func mcpCheckCommand() *cli.Command {
	r := checkRequest{timeout: 30 * time.Second}
	return &cli.Command{
		Name:            "check",
		Usage:           "start servers, list their tools, and explain what fails",
		ArgsUsage:       "(--config FILE [NAME...] | [--] COMMAND [ARG...])",
		Description:     mcpCheckDescription,
		StopOnNthArg:    new(1),
		HideHelpCommand: true,
		Flags: []cli.Flag{
			parsedFlag("config", "check the servers of `FILE`, or those of them that are named", &r.config, parsePath),
			switchFlag("json", "print an array of JSON objects", &r.json),
			durationFlag("timeout", "give each server `DURATION` to start and list its tools; 0 is no limit (default: 30s)", &r.timeout),
			repeatedFlag("env", "set `NAME=VALUE` for the servers, or answer the file's ${input:NAME}; repeatable", &r.env),
			repeatedFlag("inherit", "pass the variable `NAME` on; a trailing * matches any rest; repeatable", &r.inherit),
		},
		Action: r.action,
	}
}

// repeatedFlag collects its texts as they are, commas and all.
func repeatedFlag(name, usage string, dst *[]string) cli.Flag {
	return parsedFlag(name, usage, dst, func(text string) ([]string, error) { return append(*dst, text), nil })
}

func (r *checkRequest) action(ctx context.Context, c *cli.Command) error {
	// Checked here because the flag parser's errors quote the whole text.
	if slices.ContainsFunc(r.env, func(entry string) bool { return strings.IndexByte(entry, '=') < 1 }) {
		return usageError(c, errors.New("--env wants NAME=VALUE; to pass a variable on, use --inherit NAME"))
	}
	if slices.ContainsFunc(r.inherit, func(name string) bool { return name == "" || strings.Contains(name, "=") }) {
		return usageError(c, errors.New("--inherit wants a NAME; to set a variable, use --env NAME=VALUE"))
	}
	checker := mcpcheck.Checker{Timeout: r.timeout, Version: buildVersion(), Hidden: map[string]string{}}
	var entries []mcpconfig.Entry
	switch args := c.Args(); {
	case r.config != "":
		var err error
		if entries, err = r.loadEntries(args.Slice(), checker.Hidden); err != nil {
			return err
		}
	case args.First() != "":
		server := mcpstdio.Server{Command: args.First(), Args: args.Tail()}
		entries = []mcpconfig.Entry{{Name: filepath.Base(server.Command), Server: server}}
	default:
		return usageError(c, errors.New("give a command, or --config FILE"))
	}

	servers := make([]checkedServer, len(entries))
	for i, e := range entries {
		e.Server.Env, e.Server.Inherit = r.overriding(e.Server.Env), r.inherit
		servers[i].Entry = e
	}
	signals := catchEndSignals()
	interruption := checkAll(ctx, checker, servers, signals)
	exitIfStalled(signals, interruption != 0)

	show := printCheckTable
	if r.json {
		show = printCheckJSON
	}
	switch err := show(os.Stdout, servers); {
	case err != nil:
		return err
	case interruption != 0:
		return exitStatus(128 + int(interruption))
	case slices.ContainsFunc(servers, func(s checkedServer) bool { return s.Cause != "" }):
		return exitStatus(1)
	}
	return nil
}

// loadEntries returns the file's entries, or the named ones. It notes in hidden
// every value that a placeholder took, since one may end up in an argument.
func (r *checkRequest) loadEntries(names []string, hidden map[string]string) ([]mcpconfig.Entry, error) {
	env := append(os.Environ(), r.env...)
	inputs := map[string]bool{}
	entries, err := mcpconfig.Load(r.config, mcpconfig.Options{
		LookupEnv: func(name string) (string, bool) {
			value, ok := environ.Get(env, name)
			hidden[name] = value
			return value, ok
		},
		Input: func(in mcpconfig.Input) (string, error) {
			value, given := environ.Get(r.env, in.ID)
			if !given && in.Default == "" {
				return "", fmt.Errorf("give it with --env %s=VALUE", in.ID)
			}
			if !given {
				value = in.Default
			}
			hidden["input:"+in.ID], inputs[environ.Key(in.ID)] = value, true
			return value, nil
		},
	})
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 {
		return nil, fmt.Errorf(`%s has no servers under "mcpServers", "servers" or "context_servers"`, r.config)
	}
	// One server's secret is not for the others.
	r.env = slices.DeleteFunc(r.env, func(entry string) bool {
		name, _, _ := environ.Split(entry)
		return inputs[environ.Key(name)]
	})
	if len(names) == 0 {
		return entries, nil
	}
	return r.selectEntries(entries, names)
}

func (r *checkRequest) selectEntries(entries []mcpconfig.Entry, names []string) ([]mcpconfig.Entry, error) {
	var known []string
	var selected []mcpconfig.Entry
	for _, e := range entries {
		known = append(known, e.Name)
		if slices.Contains(names, e.Name) {
			if e.Skipped != "" { // it was asked for, so silence would pass for success
				e.Err, e.Skipped = errors.New("cannot be checked: "+e.Skipped), ""
			}
			selected = append(selected, e)
		}
	}
	for _, name := range names {
		switch {
		case slices.Contains(known, name):
		case strings.HasPrefix(name, "-"):
			return nil, errors.New("flags go before the names of servers")
		default:
			return nil, fmt.Errorf("%s has no server %q; it has %s", r.config, name, strings.Join(known, ", "))
		}
	}
	return selected, nil
}

// overriding returns env with the variables of --env in place of its own.
func (r *checkRequest) overriding(env map[string]string) map[string]string {
	merged := map[string]string{}
	maps.Copy(merged, env)
	for _, entry := range r.env {
		name, value, _ := environ.Split(entry)
		maps.DeleteFunc(merged, func(other, _ string) bool { return environ.Key(other) == environ.Key(name) })
		merged[name] = value
	}
	return merged
}

// checkAll fills in each server's report. A signal cuts the checks short, and
// is returned.
func checkAll(ctx context.Context, checker mcpcheck.Checker, servers []checkedServer, signals <-chan os.Signal) (interruption syscall.Signal) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	progress := newCheckProgress()
	defer progress.clear()

	var checks sync.WaitGroup
	slots := make(chan struct{}, checksAtOnce)
	for i := range servers {
		switch s := &servers[i]; {
		case s.Err != nil:
			s.Cause, s.Fix = s.Err.Error(), "edit the entry, or supply what it lacks"
		case s.Skipped == "":
			done := progress.add(s.Name)
			checks.Go(func() {
				slots <- struct{}{}
				s.Report = checker.Check(ctx, s.Server)
				<-slots
				done()
			})
		}
	}
	finished := make(chan struct{})
	go func() {
		checks.Wait()
		close(finished)
	}()

	for ticks := time.Tick(200 * time.Millisecond); ; {
		select {
		case <-finished:
			return interruption
		case <-ticks:
			progress.draw(interruption != 0)
		case sig := <-signals:
			if interruption != 0 {
				progress.clear()
				os.Exit(128 + int(interruption)) // the trees end with their host
			}
			interruption, _ = sig.(syscall.Signal)
			cancel()
		}
	}
}
