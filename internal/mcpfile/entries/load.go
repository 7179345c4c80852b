// Package entries turns the servers of a host's file into what would be started. Package
// mcpconfig is its public face, and its manual.
package entries

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/goproctree/go-proctree/internal/mcpfile"
	"github.com/goproctree/go-proctree/internal/mcpfile/hosts"
	"github.com/goproctree/go-proctree/mcpstdio"
)

// A Mode says what entries are read for.
type Mode int

const (
	// ToRun is for a program that starts them itself. It takes the placeholders of any
	// host, makes an unset variable an error, and passes on few variables.
	ToRun Mode = iota
	// ToCheck gives what the file's own host would start, and how long it would wait.
	ToCheck
	// ToFind is for knowing the copies that hosts have started. It is ToCheck, with
	// [Wildcard] for each value that only a host knows, with only the entry's own
	// variables, and with the servers of every project that the file has.
	ToFind
)

// Wildcard stands for any text.
const Wildcard = "\uffff"

// A Loader reads files for one purpose, and parses none twice. The zero value works. But
// for Mode, its fields are those of mcpconfig.Options.
type Loader struct {
	Mode           Mode
	Workspace      string
	LookupEnv      func(name string) (value string, ok bool)
	Input          func(Input) (string, error)
	InputForRemote bool
	NoExpand       bool

	machine *hosts.Machine
}

// An Entry is as in mcpconfig, with a few more fields.
type Entry struct {
	Name                         string
	Server, SkippedServer        mcpstdio.Server
	Skipped                      string
	Disabled                     bool
	Err                          error
	Remote                       *Remote
	StartTimeout, CallTimeout    time.Duration
	IncludedTools, ExcludedTools []string
	Extra                        map[string]json.RawMessage

	Project     string            // the one that it belongs to, in a file that has many
	NamesDir    bool              // its directory is its own word, and not our guess at its host's
	WrapperFrom string            // another file, from which it takes its wrapper
	Unfilled    []string          // the placeholders that its host goes on without
	Values      map[string]string // what the host's own files offer its placeholders, perhaps secrets
}

// A Remote is as in mcpconfig.
type Remote struct {
	Type    string
	URL     string
	Headers map[string]string
	Err     error
}

func (l *Loader) lookupEnv(name string) (string, bool) {
	if l.LookupEnv == nil {
		return os.LookupEnv(name)
	}
	return l.LookupEnv(name)
}

func (l *Loader) getenv(name string) string {
	value, _ := l.lookupEnv(name)
	return value
}

// Machine returns the hosts' files as l sees them.
func (l *Loader) Machine() *hosts.Machine {
	if l.machine == nil {
		l.machine = &hosts.Machine{Getenv: l.getenv}
	}
	return l.machine
}

// Files returns the files that exist: the user's, and then the workspace's.
func (l *Loader) Files() ([]hosts.Place, error) {
	dir, err := filepath.Abs(l.Workspace)
	if err != nil {
		return nil, err
	}
	return l.Machine().Files(dir), nil
}

// Locate returns the place of a file that the user has named. It also tries our own home
// directory, which LookupEnv may not know.
func (l *Loader) Locate(path string) (hosts.Place, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return hosts.Place{}, err
	}
	if l.LookupEnv != nil {
		if own := (&hosts.Machine{Getenv: os.Getenv}).Locate(path); own.Host != hosts.Unknown && own.Project == "" {
			return own, nil
		}
	}
	return l.Machine().Locate(path), nil
}

// Load returns the servers of a file. A fault in it, or in an entry, is an [*mcpfile.Error].
func (l *Loader) Load(path string) ([]Entry, error) {
	doc, err := l.Machine().Parse(path)
	if err != nil {
		return nil, err
	}
	return l.Read(doc)
}

// Read is Load for a file that has been parsed.
func (l *Loader) Read(doc *mcpfile.Document) ([]Entry, error) {
	place, err := l.Locate(doc.File)
	if err != nil {
		return nil, err
	}
	space, err := l.workspaceOf(place)
	if err != nil {
		return nil, err
	}
	f := newFileReader(l, doc, place, space)
	definitions, err := f.definitions()
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, len(definitions))
	for i, d := range definitions {
		entries[i] = f.read(d)
	}
	return entries, nil
}
