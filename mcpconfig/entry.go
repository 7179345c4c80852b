package mcpconfig

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/goproctree/go-proctree/internal/environ"
	"github.com/goproctree/go-proctree/internal/mcpfile"
	"github.com/goproctree/go-proctree/mcpstdio"
)

// A fileReader turns the definitions of one document into entries.
type fileReader struct {
	doc       *mcpfile.Document
	host      string // as far as the file's place tells
	workspace workspace
	opts      Options
	envFiles  map[string]envFile // by path, each read once

	// Skipped entries have an expander of their own, which asks no questions and
	// cannot use up the others' budget.
	asking, silent expander
}

func newFileReader(doc *mcpfile.Document, path string, space workspace, opts Options) *fileReader {
	f := &fileReader{doc: doc, workspace: space, opts: opts, envFiles: map[string]envFile{}}
	f.host, _ = locate(path, opts)
	inputs := declaredInputs(doc.Root)
	f.asking = expander{
		workspace: space.dir,
		fileDir:   filepath.Dir(path),
		lookupEnv: opts.lookupEnv,
		input:     answerOnce(inputs, opts.Input),
		budget:    new(budget),
	}
	f.silent = f.asking
	f.silent.input, f.silent.budget = answerOnce(inputs, nil), new(budget)
	return f
}

// An entryReader reads one definition.
type entryReader struct {
	*fileReader
	entry    mcpfile.Server
	expander expander
	lenient  bool // keep a value that cannot be expanded as it is written
}

func (f *fileReader) read(d definition) Entry {
	r := entryReader{fileReader: f, entry: d.Server, expander: f.silent}
	if d.skipped == "" || d.IsRemote() && !d.disabled && f.opts.InputForRemote {
		r.expander = f.asking
	}
	r.expander.syntax = f.syntax(d.Dialect)

	e := Entry{Name: d.Name, Skipped: d.skipped, Disabled: d.disabled}
	switch {
	case d.IsRemote():
		e.Remote = r.remote()
	case d.skipped != "":
		r.lenient = true
		e.SkippedServer, _ = r.server() // nobody asked to start it
	default:
		e.Server, e.Err = r.server()
	}
	r.readSettings(&e)
	return e
}

func (f *fileReader) syntax(dialect mcpfile.Dialect) syntax {
	switch {
	case f.opts.NoExpand, dialect == mcpfile.Codex:
		return noSyntax
	case dialect == mcpfile.Opencode:
		return opencodeSyntax
	case f.host == mcpfile.Gemini, f.host == mcpfile.Qwen:
		return geminiSyntax
	}
	return commonSyntax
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
	s := mcpstdio.Server{Inherit: r.entry.Get("env_vars").Texts()}
	if s.Command, err = r.path(command, r.entry.CommandField()); err != nil {
		return none, err
	}
	if strings.TrimSpace(s.Command) == "" {
		return none, r.fault(r.entry.Body(), fmt.Sprintf("%q is missing or empty", r.entry.CommandField()))
	}
	if s.Env, err = r.env(); err != nil {
		return none, err
	}
	if s.Args, err = r.args(args, s.Env); err != nil {
		return none, err
	}
	if s.Dir, err = r.path(r.entry.Field("cwd"), "cwd"); err != nil {
		return none, err
	}
	switch {
	case s.Dir != "":
		s.Dir = resolve(r.workspace.dir, s.Dir)
	case r.workspace.startIn:
		s.Dir = r.workspace.dir
	}
	return s, nil
}

func (r *entryReader) checkForm() error {
	if flaw := r.doc.FlawIn(r.entry.NameStart, r.entry.End); flaw != nil {
		return (*Error)(flaw)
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
		return "", errorAt(r.doc.Source, n.Start, mcpfile.ErrWindowsPath)
	}
	return r.expanded(r.expander, n, field)
}

func (r *entryReader) args(list []*mcpfile.Node, env map[string]string) ([]string, error) {
	x := r.expander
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

func (r *entryReader) envField() string {
	if r.entry.Dialect == mcpfile.Opencode {
		return "environment"
	}
	return "env"
}

// env returns the variables of the entry's envFile, overridden by its own.
func (r *entryReader) env() (map[string]string, error) {
	vars := r.entry.Field(r.envField())
	if vars.Kind != mcpfile.Object && vars.Kind != mcpfile.Null {
		return nil, r.fault(vars, fmt.Sprintf("%q must be an object that maps names to values", vars.Name))
	}
	fromFile, err := r.envFile()
	if err != nil && !r.lenient {
		return nil, err
	}
	byKey := map[string]variable{}
	for _, v := range fromFile {
		byKey[environ.Key(v.name)] = v
	}
	for _, m := range vars.Members() {
		if m.Name == "" || strings.ContainsAny(m.Name, "=\x00") {
			return nil, errorAt(r.doc.Source, m.NameStart, errors.New("a variable's name must not be empty or hold = or NUL"))
		}
		if m.Kind == mcpfile.Null {
			delete(byKey, environ.Key(m.Name))
			continue
		}
		value, err := r.expanded(r.expander, m, fmt.Sprintf("%s[%q]", vars.Name, m.Name))
		if err != nil {
			return nil, err
		}
		byKey[environ.Key(m.Name)] = variable{m.Name, value}
	}
	var env map[string]string
	if len(byKey) > 0 {
		env = make(map[string]string, len(byKey))
	}
	for _, v := range byKey {
		env[v.name] = v.value
	}
	return env, nil
}

func (r *entryReader) envFile() ([]variable, error) {
	n := r.entry.Get("envFile")
	path, err := r.path(n, "envFile")
	if path == "" {
		return nil, err
	}
	path = resolve(r.workspace.dir, path)
	file, known := r.envFiles[path]
	if !known {
		file.variables, file.err = readEnvFile(path, fmt.Sprintf("%.200s", n.Text)) // other entries repeat the error
		for _, v := range file.variables {
			file.cost += len(v.name) + len(v.value) + variableCost
		}
	}
	if err = file.err; err == nil {
		err = r.expander.budget.spend(file.cost)
	}
	if errors.Is(err, errOverBudget) {
		file = envFile{err: err} // keeping it would get round the budget
	}
	if !known {
		r.envFiles[path] = file
	}
	if err != nil {
		return nil, errorAt(r.doc.Source, n.Start, fmt.Errorf("envFile: %w", err))
	}
	return file.variables, nil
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
		return "", errorAt(r.doc.Source, n.Start, fmt.Errorf("%s: %w", field, err))
	case strings.Contains(text, "\x00"):
		return "", r.fault(n, field+" holds a NUL character")
	}
	return text, nil
}

func (r *entryReader) fault(n *mcpfile.Node, message string) error {
	return errorAt(r.doc.Source, n.Start, errors.New(message))
}
