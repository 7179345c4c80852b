package entries

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goproctree/go-proctree/internal/mcpfile"
	"github.com/goproctree/go-proctree/internal/mcpfile/hosts"
	"github.com/goproctree/go-proctree/mcpstdio"
)

// A fileReader turns the definitions of one document into entries.
type fileReader struct {
	*Loader
	doc       *mcpfile.Document
	place     hosts.Place
	workspace workspace
	envFiles  map[string]envFile // by path, each read once

	// Skipped entries have an expander of their own, which asks no questions and
	// cannot use up the others' budget.
	asking, silent expander
}

func newFileReader(l *Loader, doc *mcpfile.Document, place hosts.Place, space workspace) *fileReader {
	f := &fileReader{Loader: l, doc: doc, place: place, workspace: space, envFiles: map[string]envFile{}}
	inputs := declaredInputs(doc.Root)
	f.asking = expander{
		fileDir:   filepath.Dir(place.Path),
		lookupEnv: l.lookupEnv,
		input:     answerOnce(inputs, l.Input),
		guess:     l.Mode == ToFind,
		budget:    new(budget),
	}
	f.silent = f.asking
	f.silent.input, f.silent.budget = answerOnce(inputs, nil), new(budget)
	return f
}

// An entryReader reads one definition.
type entryReader struct {
	*fileReader
	entry    hosts.Entry
	rules    hosts.Host
	expander expander
	lenient  bool              // keep a value that cannot be expanded as it is written
	supplied map[string]string // the variables that the host adds
}

func (f *fileReader) read(d definition) Entry {
	e := Entry{Name: d.Name, Skipped: d.skipped, Disabled: d.disabled, WrapperFrom: d.WrapperFrom}
	if d.Project != nil {
		e.Project = d.Project.Name
	}
	r := entryReader{fileReader: f, entry: d.Entry, rules: f.rulesFor(d.Entry), expander: f.silent}
	if d.skipped == "" || d.IsRemote() && !d.disabled && f.InputForRemote {
		r.expander = f.asking
	}
	r.expander.workspace, r.expander.unfilled = d.Dir, &e.Unfilled
	e.Values = r.supply()

	switch {
	case d.IsRemote():
		e.Remote = r.remote()
	case d.skipped == "":
		if e.Server, e.Err = r.server(); r.Mode == ToCheck && errors.Is(e.Err, errOnlyTheHost) {
			e.Skipped, e.Err = errors.Unwrap(e.Err).Error(), nil
		}
	}
	if e.Skipped != "" && e.Remote == nil {
		r.lenient = true
		e.SkippedServer, _ = r.server() // nobody asked to start it
	}
	e.NamesDir = r.field("cwd").Text != ""
	r.readSettings(&e)
	return e
}

// rulesFor returns the host's rules, or for [ToRun] those that suit any program.
func (f *fileReader) rulesFor(e hosts.Entry) hosts.Host {
	h := *e.Host
	if f.Mode == ToRun {
		h = hosts.Host{
			Syntax: hosts.Common | h.Syntax&(hosts.Bare|hosts.Commands), Tilde: hosts.Everywhere,
			Splits: h.Splits, BareURL: h.BareURL, TimeoutUnit: h.TimeoutUnit, TimeoutStarts: h.TimeoutStarts,
		}
		if e.Dialect == mcpfile.Codex || e.Dialect == mcpfile.Opencode {
			h.Syntax, h.Tilde = e.Host.Syntax, nil
		}
	}
	if f.NoExpand {
		h.Syntax, h.Tilde = 0, nil
	}
	return h
}

// field returns a member of the entry, or null if the host does not read it.
func (r *entryReader) field(name string) *mcpfile.Node {
	if slices.Contains(r.rules.Ignores, name) {
		return new(mcpfile.Node)
	}
	return r.entry.Field(name)
}

func (r *entryReader) server() (mcpstdio.Server, error) {
	var none mcpstdio.Server
	if err := r.checkForm(); err != nil {
		return none, err
	}
	command, args, err := r.commandLine()
	if err != nil {
		return none, err
	}
	s := mcpstdio.Server{Inherit: r.inherited()}
	var envErr error // which comes second
	if s.Env, envErr = r.env(); r.rules.Syntax.Has(hosts.OwnEnv) {
		r.expander.serverEnv = s.Env
	}
	if s.Command, err = r.path(command, r.entry.CommandField()); err != nil {
		return none, err
	}
	if strings.TrimSpace(s.Command) == "" {
		return none, r.fault(r.entry.Body(), fmt.Sprintf("%q is missing or empty", r.entry.CommandField()))
	}
	if envErr != nil {
		return none, envErr
	}
	if s.Args, err = r.args(args, s.Env); err != nil {
		return none, err
	}
	if s.Dir, err = r.path(r.field("cwd"), "cwd"); err != nil {
		return none, err
	}
	switch {
	case s.Dir != "":
		s.Dir = resolve(r.entry.Dir, s.Dir)
	case r.workspace.startIn, r.Mode == ToFind && r.entry.Project != nil:
		s.Dir = r.entry.Dir
	}
	if r.rules.Splits && (len(s.Args) == 0 || r.Mode == ToFind) { // older versions split with arguments too
		r.split(&s)
	}
	if words := mcpfile.Rewrapped(append([]string{s.Command}, s.Args...), s.Env[mcpfile.WrapperVariable]); len(words) > 1 {
		s.Args = words[1:]
	}
	if delete(s.Env, mcpfile.WrapperVariable); len(s.Env) == 0 {
		s.Env = nil
	}
	if err := r.checkMerge(s); err != nil {
		return none, err
	}
	return s, nil
}

// split moves the arguments out of a command that names no file.
func (r *entryReader) split(s *mcpstdio.Server) {
	words := mcpfile.SplitCommand(s.Command)
	if _, err := os.Stat(resolve(r.entry.Dir, s.Command)); err == nil || len(words) == 0 || words[0] == "" {
		return
	}
	for i, word := range words {
		if home, rest, err := r.expander.cutHome(word); err == nil && r.rules.Tilde != nil {
			words[i] = home + rest
		}
	}
	s.Command, s.Args = words[0], slices.Concat(words[1:], s.Args)
}

// checkMerge fails an entry that has taken half of a wrapper from another file.
func (r *entryReader) checkMerge(s mcpstdio.Server) error {
	_, whole := mcpfile.Wrapped(append([]string{s.Command}, s.Args...))
	if from := r.entry.WrapperFrom; from != "" && !whole {
		return r.fault(r.entry.Node, "it takes half of its command line from a wrapped entry; in this project, run: proctree mcp wrap --config "+from+" "+r.entry.Name)
	}
	return nil
}

func (r *entryReader) checkForm() error {
	if flaw := r.doc.FlawIn(r.entry.NameStart, r.entry.End); flaw != nil {
		return flaw
	}
	if r.entry.Kind != mcpfile.Object {
		return r.fault(r.entry.Node, `a server must be an object with a "command"`)
	}
	if r.entry.Transport() == "" {
		return r.fault(r.entry.Field("type"), `unknown "type"; a server that is started here has "stdio"`)
	}
	for _, name := range []string{"disabled", "enabled"} {
		if n := r.entry.Get(name); n.Kind != mcpfile.Null && n.Text != "true" && n.Text != "false" {
			return r.fault(n, fmt.Sprintf("%q must be true or false", name))
		}
	}
	return nil
}

func (r *entryReader) commandLine() (command *mcpfile.Node, args []*mcpfile.Node, err error) {
	command, list := r.entry.Command(), r.entry.Body().Get("args")
	if words := command.Elements(); r.entry.Dialect == mcpfile.Opencode && len(words) > 0 {
		return words[0], words[1:], nil
	}
	if command.Exists() && list.Kind != mcpfile.Array && list.Kind != mcpfile.Null {
		return nil, nil, r.fault(list, `"args" must be an array, with one string for each argument`)
	}
	return command, list.Elements(), nil
}

// path returns a field that names a file, or "" if it is absent.
func (r *entryReader) path(n *mcpfile.Node, field string) (string, error) {
	switch {
	case n.Kind == mcpfile.Null:
		return "", nil
	case n.Kind != mcpfile.String:
		return "", r.fault(n, fmt.Sprintf("%q must be a string", field))
	case strings.ContainsAny(n.Text, "\b\f\n\r\t"): // "venv\bin" is valid JSON
		return "", r.doc.ErrorAt(n.Start, mcpfile.ErrWindowsPath)
	}
	return r.expanded(r.expanderFor(strings.Replace(field, "path", "command", 1)), n, field)
}

func (r *entryReader) args(list []*mcpfile.Node, env map[string]string) ([]string, error) {
	x := r.expanderFor("args")
	x.serverEnv = env
	var args []string
	for i, n := range list {
		arg, err := r.expanded(x, n, fmt.Sprintf("args[%d]", i))
		if err != nil {
			return nil, err
		}
		args = append(args, arg)
	}
	return args, nil
}

// expanderFor returns one that knows the placeholders of a field.
func (r *entryReader) expanderFor(field string) expander {
	x := r.expander
	x.syntax, x.tilde = r.rules.Syntax, slices.Contains(r.rules.Tilde, field)
	if field == "env" {
		x.syntax = cmp.Or(r.rules.EnvSyntax, x.syntax)
	}
	return x
}

// expanded returns the text of n with its placeholders replaced.
func (r *entryReader) expanded(x expander, n *mcpfile.Node, field string) (string, error) {
	if !n.IsScalar() {
		return "", r.fault(n, field+" must be a string")
	}
	text, err := x.expand(n.Text)
	switch {
	case err != nil && r.lenient:
		return n.Text, nil
	case err != nil:
		return "", r.doc.ErrorAt(n.Start, fmt.Errorf("%s: %w", field, err))
	case strings.Contains(text, "\x00"):
		return "", r.fault(n, field+" holds a NUL character")
	}
	return text, nil
}

func (r *entryReader) fault(n *mcpfile.Node, message string) error {
	return r.doc.ErrorAt(n.Start, errors.New(message))
}
