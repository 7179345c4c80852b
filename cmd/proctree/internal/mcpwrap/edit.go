package mcpwrap

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/goproctree/go-proctree/internal/mcpfile"
	"github.com/goproctree/go-proctree/internal/mcpfile/hosts"
)

// An edit wraps or unwraps the servers of a file.
type edit struct {
	proctree string   // the path to wrap with, or "" to unwrap
	flags    []string // for the wrapper
	names    []string // none is every server

	machine  *hosts.Machine
	places   []hosts.Place // the file's, for each host that reads it
	dir      string        // the current one
	optedOut func(choice string) bool
}

// readers returns e as each host sees it.
func (ed edit) readers(e entry) (readers []hosts.Entry) {
	for _, p := range ed.places {
		dir := cmp.Or(p.Project, ed.dir)
		if e.Project != nil {
			dir = e.Project.Name
		}
		readers = append(readers, ed.machine.Entry(p, e.doc, e.Server, dir))
	}
	return readers
}

func (ed edit) host(e entry) hosts.Entry { return ed.readers(e)[0] }

// apply returns data with the edit made, and an outcome for each chosen server. It first takes
// out each wrapper that changes, so that one which it rewrites is as if it were new.
func (ed edit) apply(path string, data []byte) ([]byte, []outcome, error) {
	file, err := ed.parse(path, data)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range ed.names {
		if !slices.ContainsFunc(file.entries, func(e entry) bool { return e.Name == name }) {
			return nil, nil, fmt.Errorf("%s has no server named %q", path, name)
		}
	}
	var outcomes []outcome
	bare, wanted := file.commandLines(), file.commandLines()
	for i, e := range file.entries {
		if len(ed.names) > 0 && !slices.Contains(ed.names, e.Name) {
			continue
		}
		o := ed.plan(e)
		if outcomes = append(outcomes, o); o.after != nil {
			wanted[i] = o.after
			if isOurWrapper(o.before) {
				bare[i] = e.plain()
			}
		}
	}
	for _, lines := range [][][]string{bare, wanted} {
		if file, err = ed.change(file, lines); err != nil {
			return nil, nil, err
		}
	}
	return file.data, outcomes, nil
}

// A file is a configuration file's bytes, and what they hold.
type file struct {
	data    []byte
	doc     *mcpfile.Document
	entries []entry
}

// parse is stricter than a loader, and takes no file with a bad string in it.
func (ed edit) parse(path string, data []byte) (f file, err error) {
	f.data = data
	if f.doc, err = mcpfile.Parse(path, data); err != nil {
		return f, err
	}
	if err := f.doc.FlawIn(0, len(f.doc.Text)); err != nil {
		return f, err
	}
	servers, err := f.doc.Servers()
	for _, s := range servers {
		f.entries = append(f.entries, entryOf(f.doc, s, ed.places[0].Host.Splits))
	}
	return f, err
}

func (f file) commandLines() [][]string {
	lines := make([][]string, len(f.entries))
	for i, e := range f.entries {
		lines[i] = e.texts()
	}
	return lines
}

// change gives each entry its command line, and reads the result back.
func (ed edit) change(f file, lines [][]string) (file, error) {
	var splices []splice
	for i, e := range f.entries {
		splices = append(splices, e.become(lines[i])...)
	}
	if len(splices) == 0 {
		return f, nil
	}
	text, ok := spliced(f.doc.Text, splices)
	data, err := encodingOf(f.data).NewEncoder().Bytes(text)
	if err != nil {
		return f, fmt.Errorf("%s: %w", f.doc.File, err)
	}
	edited, err := ed.parse(f.doc.File, data)
	if !ok || err != nil || !slices.EqualFunc(edited.commandLines(), lines, slices.Equal) {
		return f, fmt.Errorf("%s is laid out in a way that cannot be edited safely; change it by hand", f.doc.File)
	}
	return edited, nil
}

// spliced fails if two splices overlap.
func spliced(text []byte, splices []splice) (edited []byte, ok bool) {
	slices.SortStableFunc(splices, func(a, b splice) int { return a.start - b.start })
	done := 0
	for _, s := range splices {
		if s.start < done {
			return nil, false
		}
		edited = append(append(edited, text[done:s.start]...), s.text...)
		done = s.end
	}
	return append(edited, text[done:]...), true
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
