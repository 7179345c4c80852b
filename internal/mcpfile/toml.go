package mcpfile

import (
	"bytes"
	"cmp"
	"errors"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

var errDefinedTwice = errors.New("this key is defined twice")

// A tomlBuilder makes nodes of the parser's expressions. The library's decoder
// would give values without their places.
type tomlBuilder struct {
	*Source
	members map[tomlKey]*Node
	open    map[*Node]bool // tables and arrays of tables that later keys may extend
	headed  map[*Node]bool // tables that have had their [header]
}

type tomlKey struct {
	table *Node
	name  string
}

func parseTOML(src *Source) (*Document, *Error) {
	// The parser builds a whole expression before it can be counted.
	if bytes.Count(src.Text, []byte(","))+bytes.Count(src.Text, []byte("."))+bytes.Count(src.Text, []byte("\n")) > maxValues {
		return nil, src.ErrorAt(0, errTooMany)
	}
	b := tomlBuilder{src, map[tomlKey]*Node{}, map[*Node]bool{}, map[*Node]bool{}}
	root := &Node{Kind: Object, End: len(src.Text)}
	table := root
	var parser unstable.Parser
	for parser.Reset(src.Text); parser.NextExpression(); {
		var err *Error
		if expr := parser.Expression(); expr.Kind == unstable.KeyValue {
			err = b.assign(table, expr, 0)
		} else {
			table, err = b.header(root, expr)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := parser.Error(); err != nil {
		offset := len(src.Text)
		if e, ok := errors.AsType[*unstable.ParserError](err); ok && len(e.Highlight) > 0 {
			offset = int(parser.Range(e.Highlight).Offset)
		}
		if strings.Contains(err.Error(), "escape") {
			err = ErrWindowsPath
		}
		// Not wrapped: the parser's error holds a piece of the file.
		return nil, src.ErrorAt(offset, errors.New("invalid TOML: "+cmp.Or(pastingFault(src.Text[offset:]), err).Error()))
	}
	return &Document{Source: src, Root: root, TOML: true}, nil
}

// walk follows the key of expr from table, and makes the tables that it lacks.
// It returns the last part's node, which is null if it is new, and its depth.
func (b *tomlBuilder) walk(table *Node, expr *unstable.Node, depth int) (*Node, int, *Error) {
	n := table
	for key := expr.Key(); key.Next(); depth++ {
		start, end := span(key.Node())
		if depth >= maxDepth {
			return nil, 0, b.ErrorAt(start, errTooDeep)
		}
		switch {
		case n == table:
		case n.Kind == Null:
			n.Kind, b.open[n] = Object, true
		case !b.open[n]:
			return nil, 0, b.ErrorAt(start, errDefinedTwice)
		case n.Kind == Array:
			n = n.Children[len(n.Children)-1]
		}
		id := tomlKey{n, string(key.Node().Data)}
		if b.members[id] == nil {
			b.members[id] = &Node{Name: id.name, NameStart: start, KeyStart: start, Start: start, End: end}
			n.Children = append(n.Children, b.members[id])
		}
		n = b.members[id]
	}
	return n, depth, nil
}

// header returns the table that a [header] or a [[header]] opens.
func (b *tomlBuilder) header(root *Node, expr *unstable.Node) (*Node, *Error) {
	n, _, err := b.walk(root, expr, 0)
	if err != nil {
		return nil, err
	}
	kind := Object
	if expr.Kind == unstable.ArrayTable {
		kind = Array
	}
	if n.Kind != Null && (n.Kind != kind || !b.open[n] || b.headed[n]) {
		start, _ := span(expr.Child())
		return nil, b.ErrorAt(start, errDefinedTwice)
	}
	n.Kind, b.open[n] = kind, true
	if kind == Object {
		b.headed[n] = true
		return n, nil
	}
	element := &Node{Kind: Object, Start: n.Start, End: n.End}
	n.Children = append(n.Children, element)
	return element, nil
}

// assign adds a key and its value to table. Depth is 0 outside braces.
func (b *tomlBuilder) assign(table *Node, expr *unstable.Node, depth int) *Error {
	n, valueDepth, err := b.walk(table, expr, depth)
	if err != nil {
		return err
	}
	start, end := span(expr)
	if n.Kind != Null {
		return b.ErrorAt(start, errDefinedTwice)
	}
	n.Start = end - len(bytes.TrimLeft(b.Text[n.End:end], " \t="))
	n.KeyStart, n.End, n.Statement = start, end, depth == 0
	return b.fill(n, expr.Value(), valueDepth)
}

func (b *tomlBuilder) fill(n *Node, value *unstable.Node, depth int) *Error {
	if depth > maxDepth {
		return b.ErrorAt(n.Start, errTooDeep)
	}
	switch text := string(value.Data); value.Kind {
	case unstable.InlineTable:
		n.Kind = Object
		for members := value.Children(); members.Next(); {
			if err := b.assign(n, members.Node(), depth); err != nil {
				return err
			}
		}
	case unstable.Array:
		n.Kind = Array
		for elements := value.Children(); elements.Next(); {
			element := &Node{Start: n.Start, End: n.End} // the parser does not place an array
			if elements.Node().Kind != unstable.Array {
				element.Start, element.End = span(elements.Node())
			}
			n.Children = append(n.Children, element)
			if err := b.fill(element, elements.Node(), depth+1); err != nil {
				return err
			}
		}
	case unstable.Bool:
		n.Kind, n.Text = Bool, text
	case unstable.Integer, unstable.Float:
		n.Kind, n.Text = Number, strings.TrimPrefix(strings.ReplaceAll(text, "_", ""), "+")
		if i, err := strconv.ParseInt(text, 0, 64); err == nil {
			n.Text = strconv.FormatInt(i, 10)
		}
	default:
		n.Kind, n.Text = String, text
	}
	return nil
}

func span(n *unstable.Node) (start, end int) {
	return int(n.Raw.Offset), int(n.Raw.Offset + n.Raw.Length)
}
