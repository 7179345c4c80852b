package mcpwrap

import (
	"bytes"
	"slices"
	"strings"

	"github.com/goproctree/go-proctree/internal/mcpfile"
)

// A wrapped entry of Codex's also has [mcpfile.WrapperVariable]. All here is TOML.

func (e entry) variable() *mcpfile.Node { return e.Get("env").Get(mcpfile.WrapperVariable) }

// variableFor returns the value that e needs with a wrapped command line, or "".
func (e entry) variableFor(words []string) string {
	server, wrapped := mcpfile.Wrapped(words)
	if !wrapped || e.Dialect != mcpfile.Codex {
		return ""
	}
	return "[" + strings.Join(quoteAll(words[:server+1]), ",") + "]"
}

func (e entry) addVariable(value string) splice {
	if strings.ContainsAny(value, "'\x7f") {
		value = quote(value)
	} else {
		value = "'" + value + "'"
	}
	const key = mcpfile.WrapperVariable + " = "
	env := e.Get("env")
	for _, n := range env.Members() {
		if n.IsScalar() {
			return e.addMember(n, e.tableOf(n)+key+value)
		}
	}
	switch {
	case !env.Exists():
		return e.addMember(e.command, e.tableOf(e.command)+"env."+key+value)
	case e.doc.Text[env.Start] == '{':
		return insert(env.Start+len("{"), key+value)
	}
	return e.addMember(&mcpfile.Node{Statement: true, KeyStart: env.Start, End: env.End}, key+value) // below the header
}

// removeVariable takes it out as wrap wrote it, or as Codex has written it since.
func (e entry) removeVariable() splice {
	n := e.variable()
	before := bytes.TrimRight(e.doc.Text[:n.KeyStart], blanksAndLines)
	followsValue := slices.ContainsFunc(e.Get("env").Members(), func(m *mcpfile.Node) bool { return m.End == len(before)-1 }) // and so is in no comment
	switch {
	case n.Statement:
		return splice{n.KeyStart - len(strings.TrimLeft(e.gapBefore(n.KeyStart), " ")), n.End, ""}
	case bytes.HasSuffix(before, []byte(",")) && (followsValue || !bytes.Contains(before[bytes.LastIndexByte(before, '\n')+1:], []byte(" #"))):
		return splice{len(before) - len(","), n.End, ""}
	}
	return e.remove([]*mcpfile.Node{{Start: n.KeyStart, End: n.End}})[0]
}
