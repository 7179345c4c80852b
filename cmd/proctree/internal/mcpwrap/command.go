// Package mcpwrap has the commands "mcp wrap" and "mcp unwrap", which edit hosts'
// configuration files and change no byte that they need not.
package mcpwrap

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"
	"github.com/urfave/cli/v3"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/console"
	"github.com/goproctree/go-proctree/internal/mcpfile"
	"github.com/goproctree/go-proctree/internal/mcpfile/hosts"
	"github.com/goproctree/go-proctree/internal/printable"
)

const wrapDescription = `Puts "proctree mcp run --" in front of each stdio server, so that it ends with its
host. A server that its host would then treat differently is left alone, with the
reason. The old file is kept in a private folder of yours, which is shown. Close the
host first, or restart it afterwards.

If proctree is where an upgrade may remove it, as npm's is, the servers get a copy of
it, in a folder of yours.

Run it again to renew that copy, to mend the servers after proctree has moved, or to
give their wrappers flags of "mcp run". With --on-demand, a server starts only when it
is called. --on-demand=false takes that out again, with any --idle; a server that you
name then stays so under --all.

Examples:
  proctree mcp wrap --dry-run --all
  proctree mcp wrap --on-demand --all
  proctree mcp wrap --keep chrome --config ~/.cursor/mcp.json playwright`

const unwrapDescription = `Takes out what "proctree mcp wrap" put in. A file that has not changed since
gets the same bytes back. A wrapper that you wrote yourself is left alone. A server
that you name stays unwrapped at the next "wrap --all".

Example:
  proctree mcp unwrap --all`

// WrapCommand returns "mcp wrap".
func WrapCommand() *cli.Command {
	r := new(request)
	c := r.command("wrap", "protect the servers in hosts' configuration files", wrapDescription, r.findProctree)
	c.Flags = append(c.Flags, wrapperFlags(&r.flags)...)
	return c
}

// UnwrapCommand returns "mcp unwrap".
func UnwrapCommand() *cli.Command {
	return new(request).command("unwrap", "undo mcp wrap", unwrapDescription, func() error { return nil })
}

// A request is one run of either command.
type request struct {
	needsCopy bool // this program has yet to be put at the path to wrap with

	edit
	all, dryRun bool
	configs     []string
	out         console.Console
	eager       bool // some server that is wrapped is not on demand
}

func (r *request) command(name, usage, description string, prepare func() error) *cli.Command {
	return &cli.Command{
		Name:            name,
		Usage:           usage,
		ArgsUsage:       "(--all | --config FILE [NAME...])",
		Description:     description,
		HideHelpCommand: true,
		Flags: []cli.Flag{
			cmdline.SwitchFlag("all", "edit all of your own files, and no project's", &r.all),
			cmdline.RepeatedFlag("config", "edit `FILE`: the servers that are named, or all", &r.configs),
			cmdline.SwitchFlag("dry-run", "show the change, and write nothing", &r.dryRun),
		},
		Action: func(ctx context.Context, c *cli.Command) (err error) {
			r.names, r.out = c.Args().Slice(), console.New(c)
			switch {
			case r.all == (len(r.configs) > 0):
				return cmdline.UsageError(c, errors.New("give either --all or --config FILE"))
			case len(r.names) > 0 && len(r.configs) != 1:
				return cmdline.UsageError(c, errors.New("names of servers need one --config FILE"))
			case slices.Contains(r.flags, "--keep="):
				return cmdline.UsageError(c, errors.New("--keep wants a name"))
			case slices.Contains(r.flags, keepNothing) && slices.ContainsFunc(r.flags, isKeep):
				return cmdline.UsageError(c, errors.New("give either --keep or --keep-nothing"))
			}
			if err = prepare(); err != nil {
				return err
			}
			if r.dir, err = os.Getwd(); err != nil { // then there is no current project
				r.dir = string(filepath.Separator)
			}
			return r.run(ctx)
		},
	}
}

// findProctree chooses the path to wrap with.
func (r *request) findProctree() (err error) {
	r.proctree, r.needsCopy, err = lastingPath()
	return err
}

// provide sees that this program is at that path. Servers may be using what is there, so it is
// left for as long as the command may fail for want of a file.
func (r *request) provide() error {
	if !r.needsCopy || r.dryRun {
		return nil
	}
	changed, err := copySelf(r.proctree)
	if err != nil {
		return fmt.Errorf("proctree could not be copied to a lasting place: %w", err)
	}
	if r.needsCopy = false; changed {
		fmt.Println(printable.Escape("Copied proctree to " + r.proctree + ", where it will last. Wrap again after an upgrade, to renew it."))
	}
	return nil
}

// run goes on past a file that fails, since the others are no worse for it.
func (r *request) run(ctx context.Context) (status error) {
	r.machine = &hosts.Machine{Getenv: os.Getenv}
	if r.all {
		for _, f := range r.machine.Files() {
			if !f.Managed {
				r.configs = append(r.configs, f.Path)
			}
		}
		if len(r.configs) == 0 {
			fmt.Println("No configuration file of yours was found. Name one with --config.")
		}
	}
	for _, path := range r.configs {
		if err := errors.Join(r.moveStrayBackups(path), r.editFile(ctx, path)); err != nil {
			r.out.Fail(err)
			status = cmdline.ExitFailure
		}
	}
	if r.eager && r.proctree != "" && !slices.Contains(r.flags, onDemand) && !slices.Contains(r.flags, onDemand+off) {
		fmt.Println("Add --on-demand to start each server only when it is called, which saves memory and time.")
	}
	return status
}

func (r *request) moveStrayBackups(path string) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil // editFile says what is wrong
	}
	for _, stray := range strayBackups(path, target) {
		summary := "would move to your private backups"
		if !r.dryRun {
			backup, err := adopt(target, stray)
			if err != nil {
				return fmt.Errorf("%s may hold secrets, and could not be moved: %w", stray, err)
			}
			summary = "moved to " + backup
		}
		fmt.Println(printable.Escape(stray + ": " + summary))
	}
	return nil
}

func (r *request) editFile(ctx context.Context, path string) error {
	old, err := mcpfile.ReadRegular(path)
	if err != nil {
		return err
	}
	absolute, _ := filepath.Abs(path) // the directory is known
	r.places = r.machine.Readers(absolute)
	r.optedOut = func(choice string) bool { return r.all && hasOptedOut(path, choice) }
	data, outcomes, err := r.apply(path, old)
	if err != nil {
		return fmt.Errorf("%w; nothing was changed", err)
	}
	if err := r.provide(); err != nil {
		return err
	}
	summary := "nothing to change"
	if !bytes.Equal(data, old) {
		if !r.mayWrite(ctx, absolute) {
			if slices.ContainsFunc(outcomes, func(o outcome) bool { return o.broken }) {
				return fmt.Errorf("%s has a wrapper that breaks its server; to mend that, name the file with --config", path)
			}
			return nil
		}
		summary = "would change"
		if !r.dryRun {
			backup, err := replace(path, old, data)
			if err != nil {
				return fmt.Errorf("%s was left alone: %w", path, err)
			}
			summary = "changed; the old file is " + backup
		}
	}
	fmt.Println(printable.Escape(path + ": " + summary))
	for _, o := range outcomes {
		fmt.Printf("  %s:%s\n", printable.Escape(o.name), o.describe())
		r.eager = r.eager || o.startsEagerly()
	}
	if slices.ContainsFunc(outcomes, func(o outcome) bool { return o.refused }) {
		err = fmt.Errorf("%s: not every server could be changed", path)
	}
	return errors.Join(err, r.remember(path, outcomes))
}

// mayWrite keeps our path out of a file that other machines get, unless the user has named it.
func (r *request) mayWrite(ctx context.Context, path string) bool {
	if r.proctree == "" {
		return true
	}
	if r.places[0].Project != "" {
		r.out.Say(hclog.Warn, fmt.Sprintf("warning: %s is a project's shared file, and %s is a personal path that others may lack", path, r.proctree),
			[]string{"Unwrap it before you commit it."})
	}
	if !r.all {
		return true
	}
	why := whyShared(ctx, r.places, path)
	if why != "" {
		fmt.Println(printable.Escape(path + ": left alone: " + why + ", and another machine may lack " + r.proctree))
		fmt.Println("  To change it all the same, name it with --config.")
	}
	return why == ""
}

// remember records which servers the user wants left unwrapped, or not on demand.
func (r *request) remember(path string, outcomes []outcome) (err error) {
	for _, o := range outcomes {
		switch {
		case r.dryRun || r.all || o.refused:
		case r.proctree != "":
			err = cmp.Or(err, optIn(path, o.name))
			if slices.Contains(r.flags, onDemand) {
				err = cmp.Or(err, optIn(path, notOnDemand(o.name)))
			} else if slices.Contains(r.flags, onDemand+off) && len(r.names) > 0 {
				err = cmp.Or(err, optOut(path, notOnDemand(o.name)))
			}
		case len(r.names) > 0:
			err = cmp.Or(err, optOut(path, o.name))
		}
	}
	if err != nil {
		return fmt.Errorf("your choice cannot be kept for the next wrap --all: %w", err)
	}
	return nil
}

func (o outcome) describe() string {
	if o.after == nil {
		return " left alone: " + printable.Escape(o.why)
	}
	change := "\n    - " + withoutSecrets(o.before) + "\n    + " + withoutSecrets(o.after)
	if o.why != "" {
		return " unwrapped: " + printable.Escape(o.why) + change
	}
	return change
}

// programOnly cuts a command that names no file where an argument or a variable's
// value may begin.
func programOnly(command string) string {
	end := strings.IndexAny(command, blanksAndLines+"=")
	if _, err := os.Stat(command); err == nil || end < 0 {
		return command
	}
	return command[:end+1] + "..."
}

// withoutSecrets shows a command line up to the server's program. Any argument may
// be a secret, so they are only counted.
func withoutSecrets(words []string) string {
	server, _ := mcpfile.Wrapped(words)
	shown := slices.Clone(words[:server+1])
	shown[server] = programOnly(shown[server])
	line := printable.Command(shown)
	if hidden := len(words) - len(shown); hidden > 0 {
		line += fmt.Sprintf(" [%d hidden]", hidden)
	}
	return line
}
