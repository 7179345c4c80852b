package mcpps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/console"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/reload"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/internal/printable"
)

const (
	// restartMargin is how much longer than its own waits a wrapper gets to end its server.
	restartMargin = 10 * time.Second
	// restartInterval is how often we look whether it has.
	restartInterval = 20 * time.Millisecond

	exitLeftAlone cmdline.Status = 1
)

func checkNames(names []string, servers []*server) error {
	var known []string
	for _, s := range servers {
		known = append(known, s.Name)
	}
	slices.Sort(known)
	for _, name := range names {
		if !slices.Contains(known, name) {
			return fmt.Errorf("no server is named %q; your files have %s", name, cmp.Or(strings.Join(slices.Compact(known), ", "), "none"))
		}
	}
	return nil
}

// A target is a copy that is like a server to be restarted, and what became of it.
type target struct {
	*running
	names    []string // those that it may go by
	doubt    string   // why it may be no host's copy of the server, or ""
	reloaded bool
	ended    int // the number of its processes
	left     []engine.Process
	err      error
}

// restart reloads all the wrappers at once, and then reports on each name.
func restart(ctx context.Context, names []string, servers []*server, copies []*running, timeout time.Duration) error {
	targets := targetsOf(names, copies)
	var reloads sync.WaitGroup
	for _, t := range targets {
		if t.OnDemand && t.doubt == "" {
			reloads.Go(func() { t.err = t.reload(ctx, timeout) })
		}
	}
	reloads.Wait()

	var status cmdline.Status
	for i, name := range names {
		if !slices.Contains(names[:i], name) {
			status = max(status, report(name, targets))
		}
	}
	missed := func(s *server) bool {
		return s.OnDemand && slices.Contains(names, s.Name) &&
			!slices.ContainsFunc(targets, func(t *target) bool { return t.reloaded && slices.Contains(t.names, s.Name) })
	}
	if slices.ContainsFunc(servers, missed) {
		if err := forgetRecords(); err != nil {
			return err
		}
	}
	if status != 0 {
		return status
	}
	return nil
}

// forgetRecords is for a server that has no wrapper running, which alone could tell its records from the rest.
func forgetRecords() error {
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil // then there are none
	}
	records := filepath.Join(cache, "proctree", "records") // mcpstdio's default
	if _, err := os.Lstat(records); err != nil {
		return nil
	}
	say("Dropping all records, so each server on demand starts once more to list its tools.")
	return os.RemoveAll(records)
}

// targetsOf leaves out other users' copies, and the servers that run under on-demand wrappers.
func targetsOf(names []string, copies []*running) (targets []*target) {
	wrappers, _ := partition(copies, func(c *running) bool { return c.OnDemand })
	for _, c := range copies {
		t := &target{running: c, names: c.names()}
		switch {
		case t.names == nil:
			t.doubt = "its variables or directory are not the entry's; if you have changed those, restart its host"
			for _, s := range c.matches {
				t.names = append(t.names, s.Name)
			}
		case c.like != same:
			t.doubt = "it only resembles this server; give the entry a full path"
		case !c.OnDemand && c.State != inUse:
			t.doubt = "it is not on demand, and no host is seen to use it"
		}
		inside := !c.OnDemand && slices.ContainsFunc(wrappers, func(w *running) bool { return w.has(c.Pid) })
		if !inside && isOurs(c.Pid) && slices.ContainsFunc(t.names, func(name string) bool { return slices.Contains(names, name) }) {
			targets = append(targets, t)
		}
	}
	return targets
}

// reload sends the request, and waits for the processes that the server had just before it.
func (t *target) reload(ctx context.Context, timeout time.Duration) error {
	tree, err := t.openServerTree()
	if err != nil {
		return err
	}
	defer tree.Close()
	if t.left, err = tree.processes(); err != nil {
		return err
	}
	if err := reload.Send(t.Pid, t.isUnchanged); err != nil {
		return err
	}
	t.reloaded, t.ended = true, len(t.left)

	const longest = 24 * time.Hour // so that the sum cannot overflow
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(timeout, min(t.wrapper.exitWait, longest)+min(t.wrapper.grace, longest)+restartMargin))
	defer cancel()
	for len(t.left) > 0 && wait.Sleep(ctx, restartInterval) == nil {
		now, err := tree.processes()
		if err != nil {
			return err
		}
		t.left = slices.DeleteFunc(t.left, func(old engine.Process) bool {
			return !slices.ContainsFunc(now, func(p engine.Process) bool { return p.Pid == old.Pid })
		})
	}
	return nil
}

// isUnchanged reports whether the process that was judged still has c's pid, and its command line.
func (c *running) isUnchanged() bool {
	members, _ := c.tree.Members() // without them, it is not known to be
	return slices.ContainsFunc(members, func(p engine.Process) bool { return p.Pid == c.Pid && slices.Equal(p.Args, c.tree.Root().Args) })
}

// report says what became of each copy of one name. One that is in doubt fails it only if no other was reloaded.
func report(name string, targets []*target) (status cmdline.Status) {
	reloaded, doubted := false, false
	for _, t := range targets {
		if slices.Contains(t.names, name) && !errors.Is(t.err, os.ErrProcessDone) {
			text, own := t.outcome(name)
			say("%s: %s: %s", name, t.label(name), text)
			status, reloaded, doubted = max(status, own), reloaded || t.reloaded, doubted || t.doubt != ""
		}
	}
	switch {
	case reloaded, status != 0:
		return status
	case doubted:
		return exitLeftAlone
	}
	say("%s: not running", name)
	return 0
}

func (t *target) label(name string) string {
	label := fmt.Sprintf("pid %d", t.Pid)
	if t.HeldBy != nil {
		label += fmt.Sprintf(", held by %s %d", t.HeldBy.Name, t.HeldBy.Pid)
	}
	if i := slices.IndexFunc(t.names, func(other string) bool { return other != name }); i >= 0 {
		label += ", which cannot be told from " + t.names[i]
	}
	return label
}

func (t *target) outcome(name string) (string, cmdline.Status) {
	switch {
	case t.doubt != "":
		return "left alone: " + t.doubt, 0
	case !t.OnDemand:
		return "left alone: it is not on demand, so its host's session would end with it; " + t.remedy(name), exitLeftAlone
	case t.err != nil:
		return "failed: " + console.ErrorText(t.err), cmdline.ExitFailure
	case len(t.left) > 0:
		return "asked to restart, but still running: " + names(asMembers(t.left, nil)), cmdline.ExitTimeout
	case t.ended == 0:
		return "asleep; the next request starts a new copy", 0
	}
	return "ended " + console.Count(t.ended, "process", "processes") + "; the next request starts a new copy", 0
}

// remedy says how a copy's successors come to be on demand.
func (c *running) remedy(name string) string {
	for _, s := range c.servers {
		if s.Name == name && !s.OnDemand {
			return "run 'proctree mcp wrap --on-demand --config " + printable.Command([]string{s.File, name}) + "', and restart the host"
		}
	}
	return "restart the host, which started it before 'proctree mcp wrap --on-demand'"
}
