package mcpps

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/goproctree/go-proctree/internal/mcpfile"
	"github.com/goproctree/go-proctree/internal/mcpfile/entries"
	"github.com/goproctree/go-proctree/internal/printable"
	"github.com/goproctree/go-proctree/mcpstdio"
)

// A server is an entry of a configuration file. Its exported fields are the
// command's JSON, and none may hold an argument or a variable's value.
type server struct {
	Host      string     `json:"host"`
	File      string     `json:"file"`
	Name      string     `json:"name"`
	Project   string     `json:"project,omitempty"` // in a file that has many
	Protected bool       `json:"protected"`
	OnDemand  bool       `json:"on_demand"`
	Skipped   string     `json:"skipped,omitempty"`
	Error     string     `json:"error,omitempty"`
	Copies    []*running `json:"copies"`

	line
	elsewhere   bool // it is in the file of a project other than the current one
	startsShell bool // its command is a shell
	script      script
	shim        line // what its batch file runs
	env         map[string]string
	settings    []setting // one for each of the file's projects that has it
}

// loadServers returns the servers of the named files, or else of the user's files and of
// all the projects that those name. It goes on past a file that cannot be read.
func loadServers(named []string, fail func(error)) []*server {
	loader, servers := entries.Loader{Mode: entries.ToFind}, []*server{}
	load := func(path string, elsewhere bool) {
		more, err := serversOf(&loader, path, elsewhere)
		if err != nil && !elsewhere {
			fail(err)
		}
		servers = append(servers, more...)
	}
	for i, path := range named {
		if !slices.ContainsFunc(named[:i], func(earlier string) bool { return sameFile(earlier, path) }) {
			load(path, false)
		}
	}
	if len(named) > 0 {
		return servers
	}
	dir, err := os.Getwd()
	if err != nil {
		fail(err)
		return servers
	}
	m := loader.Machine()
	near := len(m.Files(dir))
	for i, file := range m.Files(append([]string{dir}, m.Projects()...)...) {
		load(file.Path, i >= near)
	}
	return servers
}

// serversOf gives a server once, however many of the file's projects have it.
func serversOf(loader *entries.Loader, path string, elsewhere bool) (servers []*server, err error) {
	list, err := loader.Load(path)
	if err != nil {
		return nil, err
	}
	place, err := loader.Locate(path)
	seen := map[string]*server{}
	for _, e := range list {
		s := &server{Host: place.Host.Name, File: path, Name: e.Name, Project: e.Project, Skipped: e.Skipped, Copies: []*running{}, elsewhere: elsewhere}
		switch {
		case e.Err != nil:
			s.Error = e.Err.Error()
		case e.Skipped != "":
			s.setCommand(e.SkippedServer, e.NamesDir) // it may have been running when it was switched off
		default:
			s.setCommand(e.Server, e.NamesDir)
		}
		s.checkWrapper(e)
		key := fmt.Sprintf("%q %q %t %t %q %q", s.Name, s.words, s.Protected, s.OnDemand, s.Skipped, s.Error)
		if first := seen[key]; first != nil {
			first.settings = append(first.settings, s.settings...)
		} else {
			seen[key], servers = s, append(servers, s)
		}
	}
	return servers, err
}

func (s *server) setCommand(from mcpstdio.Server, namesDir bool) {
	if from.Command != "" {
		written := append([]string{from.Command}, from.Args...)
		s.words, s.Protected = withoutLaunchers(written)
		s.OnDemand, s.settings = onDemandWrapper(written) != nil, []setting{{written, from.Dir, namesDir, from.Env}}
		s.dir, s.env = from.Dir, from.Env
		s.startsShell = isShell(s.words[0])
		s.script, s.shim = scriptOf(s.line), s.behindShim()
	}
}

// checkWrapper finds out whether proctree is still where the entry says.
func (s *server) checkWrapper(e entries.Entry) {
	wrapper := cmp.Or(e.Server.Command, e.SkippedServer.Command)
	if s.Protected && !strings.Contains(wrapper, wildcard) && mcpfile.HasMoved(wrapper) {
		// With the name, so that no server is wrapped that the user has unwrapped.
		args := printable.Command([]string{cmp.Or(e.WrapperFrom, s.File), s.Name})
		s.Protected, s.Error = false, fmt.Sprintf("it cannot start, since %s is gone; run: proctree mcp wrap --config %s", wrapper, args)
	}
}

// likeliest takes the entries that a copy in dir matches, of which many projects may have one,
// and drops those of other projects in which it does not run.
func likeliest(servers []*server, dir string) []*server {
	dirs := mcpfile.Ancestors(dir)
	kept := slices.DeleteFunc(slices.Clone(servers), func(s *server) bool {
		return s.elsewhere && !slices.ContainsFunc(dirs, func(dir string) bool { return sameFile(dir, s.dir) })
	})
	if len(kept) == 0 {
		return servers[:1]
	}
	return kept
}
