package mcpwrap

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/goproctree/go-proctree/internal/mcpfile"
)

// An edit wraps or unwraps the servers of a file.
type edit struct {
	proctree string   // the path to wrap with, or "" to unwrap
	names    []string // none is every server
}

// An outcome is what an edit did with one server.
type outcome struct {
	name          string
	before, after []string // its command line; after is nil if it is left alone
	left          string   // why it is left alone
	refused       bool     // it is not as the user wants it
}

// apply returns data with the edit made, and an outcome for each chosen server.
func (ed edit) apply(path string, data []byte) ([]byte, []outcome, error) {
	doc, servers, err := parse(path, data)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range ed.names {
		if !slices.ContainsFunc(servers, func(s mcpfile.Server) bool { return s.Name == name }) {
			return nil, nil, fmt.Errorf("%s has no server named %q", path, name)
		}
	}
	var splices []splice
	var outcomes []outcome
	want := commandLines(doc, servers)
	for i, s := range servers {
		if len(ed.names) == 0 || slices.Contains(ed.names, s.Name) {
			o, more := ed.plan(doc, s)
			outcomes, splices = append(outcomes, o), append(splices, more...)
			if o.after != nil {
				want[i] = o.after
			}
		}
	}
	if len(splices) == 0 {
		return data, outcomes, nil
	}
	edited, err := encodingOf(data).NewEncoder().Bytes(spliced(doc.Text, splices))
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	if doc, servers, err = parse(path, edited); err != nil || !slices.EqualFunc(commandLines(doc, servers), want, slices.Equal) {
		return nil, nil, fmt.Errorf("%s is laid out in a way that cannot be edited safely; change it by hand", path)
	}
	return edited, outcomes, nil
}

// parse is stricter than a loader, and takes no file with a bad string in it.
func parse(path string, data []byte) (*mcpfile.Document, []mcpfile.Server, error) {
	doc, err := mcpfile.Parse(path, data)
	if err != nil {
		return nil, nil, err
	}
	if err := doc.FlawIn(0, len(doc.Text)); err != nil {
		return nil, nil, err
	}
	servers, err := doc.Servers()
	if err != nil {
		return nil, nil, err
	}
	return doc, servers, nil
}

func commandLines(doc *mcpfile.Document, servers []mcpfile.Server) [][]string {
	lines := make([][]string, len(servers))
	for i, s := range servers {
		e, _ := entryOf(doc, s) // even a broken entry must stay as it is
		lines[i] = e.texts()
	}
	return lines
}

func (ed edit) plan(doc *mcpfile.Document, s mcpfile.Server) (outcome, []splice) {
	o := outcome{name: s.Name}
	e, err := entryOf(doc, s)
	o.before = e.texts()
	server, wrapped := mcpfile.Wrapped(o.before)
	switch wrapping := ed.proctree != ""; {
	case !wrapping && !wrapped:
		o.left = "not wrapped"
	case wrapping && wrapped:
		o.left = "already wrapped"
	case !wrapping && !isOurWrapper(o.before):
		o.left, o.refused = "its wrapper was written or changed by hand, and is yours to take out", len(ed.names) > 0
	case wrapping && s.NotOurs() != "":
		o.left, o.refused = s.NotOurs(), len(ed.names) > 0
	case err != nil:
		o.left, o.refused = err.Error(), true
	case wrapping && isCommandLine(o.before[0]):
		o.left, o.refused = `its command holds arguments; move them to "args"`, true
	case wrapping:
		o.after = slices.Concat([]string{ed.proctree}, wrapperArgs, o.before)
		return o, e.wrap(ed.proctree)
	default:
		o.after = o.before[server:]
		return o, e.unwrap(server)
	}
	return o, nil
}

// wrapperArgs come between the path of proctree and the server's command.
var wrapperArgs = []string{"mcp", "run", "--"}

// isOurWrapper reports whether wrap, on any system, could have written a wrapped
// command line. Any other holds choices of the user's, which unwrap would lose.
func isOurWrapper(words []string) bool {
	path := words[0]
	absolute := path[0] == '/' || strings.HasPrefix(path, `\\`) || strings.HasPrefix(path[1:], `:\`)
	server, _ := mcpfile.Wrapped(words)
	_, twice := mcpfile.Wrapped(words[server:])
	return absolute && !twice && slices.Equal(words[1:server], wrapperArgs)
}

func spliced(text []byte, splices []splice) []byte {
	slices.SortStableFunc(splices, func(a, b splice) int { return a.start - b.start })
	var edited []byte
	done := 0
	for _, s := range splices {
		edited = append(append(edited, text[done:s.start]...), s.text...)
		done = s.end
	}
	return append(edited, text[done:]...)
}

// encodingOf returns the encoding that data's byte-order mark stands for.
func encodingOf(data []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	case bytes.HasPrefix(data, []byte("\ufeff")):
		return unicode.UTF8BOM
	}
	return unicode.UTF8
}
