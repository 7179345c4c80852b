// Typecheck checks packages for another system without compiling them, which for a
// new system would mean its whole standard library.
//
//	GOOS=freebsd GOARCH=amd64 typecheck [-test] PACKAGE...
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A listing is what "go list" says of a package.
type listing struct {
	ImportPath, Dir, Name string
	GoFiles               []string
	ImportMap             map[string]string
	Module                struct{ Main bool }
}

func main() {
	log.SetFlags(0)
	if err := check(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func check(args []string) error {
	list := exec.Command("go", append([]string{"list", "-deps", "-json=ImportPath,Dir,Name,GoFiles,ImportMap,Module"}, args...)...)
	list.Env, list.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	out, err := list.Output()
	if err != nil {
		return fmt.Errorf("go list: %w", err)
	}
	c := checker{files: token.NewFileSet(), checked: map[string]*types.Package{"unsafe": types.Unsafe}}
	for listings := json.NewDecoder(bytes.NewReader(out)); listings.More(); { // each after its imports
		var p listing
		if err := listings.Decode(&p); err != nil {
			return err
		}
		if generated := p.Name == "main" && strings.HasSuffix(p.ImportPath, ".test"); !generated && p.ImportPath != "unsafe" {
			c.add(p)
		}
	}
	return errors.Join(c.faults...)
}

type checker struct {
	files   *token.FileSet
	checked map[string]*types.Package
	faults  []error
}

func (c *checker) add(p listing) {
	var parsed []*ast.File
	for _, name := range p.GoFiles {
		file, err := parser.ParseFile(c.files, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
		if c.faults = append(c.faults, err); file != nil {
			parsed = append(parsed, file)
		}
	}
	config := types.Config{
		Importer:         importer{c, p},
		Sizes:            types.SizesFor("gc", os.Getenv("GOARCH")),
		IgnoreFuncBodies: !p.Module.Main,
		Error:            func(err error) { c.faults = append(c.faults, err) },
	}
	path, _, _ := strings.Cut(p.ImportPath, " ") // without the name of the test that it is built for
	c.checked[p.ImportPath], _ = config.Check(path, c.files, parsed, nil)
}

type importer struct {
	*checker
	from listing
}

func (i importer) Import(path string) (*types.Package, error) {
	if mapped, ok := i.from.ImportMap[path]; ok {
		path = mapped
	}
	if p := i.checked[path]; p != nil {
		return p, nil
	}
	return nil, errors.New("not listed")
}
