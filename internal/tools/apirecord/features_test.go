package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strings"
	"testing"
)

func TestFeatures(t *testing.T) {
	const source = `package p
const Step, hidden = "kill", 1
var Err error
func Start[T any](name string, args ...T) (c *Cmd, err error) { return }
type Alias = Cmd
type Backend interface { Close() error; sealed() }
type Options struct{}
type inner struct { Promoted int }
func (inner) String() string
type Cmd struct {
	Options
	inner
	Path string "json:\"path\""
	pid int
}
func (c *Cmd) Kill(force bool)
func (c *Cmd) reap()
type Level int`
	const want = `const Step untyped string = "kill"
func Start[T any](string, ...T) (*Cmd, error)
import "example.com/p"
method (*Cmd) Kill(bool)
method (Cmd) String() string
type Alias = Cmd
type Backend interface
type Backend interface, Close() error
type Backend interface, sealed()
type Cmd struct
type Cmd struct, Path string ` + "`json:\"path\"`" + `
type Cmd struct, Promoted int
type Cmd struct, embedded Options
type Level int
type Options struct
var Err error`

	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, "p.go", source, 0)
	if err != nil {
		t.Fatal(err)
	}
	pkg, err := (&types.Config{IgnoreFuncBodies: true}).Check("example.com/p", fset, []*ast.File{file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if got := strings.Join(features(pkg), "\n"); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
