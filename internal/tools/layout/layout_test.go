package layout

import (
	"bytes"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/goproctree/go-proctree/"

var repository = os.DirFS("../../..")

// imports returns what each package imports on any system, its tests apart.
func imports(t *testing.T) map[string][]string {
	t.Helper()
	found := map[string][]string{}
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		switch base := path.Base(name); {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (name == "examples" || base == "testdata" || base[0] == '.'):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(repository, name)
		if err != nil || bytes.HasPrefix(source, []byte("//go:build imitatemacos\n")) { // only tests set that tag
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
		if err != nil {
			return err
		}
		list := found[path.Dir(name)]
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			list = append(list, imported)
		}
		found[path.Dir(name)] = list
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

// layers returns the layer of each directory in the page's table, whose rows
// begin with the layer's number.
func layers(t *testing.T) map[string]int {
	t.Helper()
	page, err := fs.ReadFile(repository, "docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	layers := map[string]int{}
	for _, row := range regexp.MustCompile(`(?m)^\| (\d+) \| ([^|]*)\|`).FindAllStringSubmatch(string(page), -1) {
		for _, dir := range regexp.MustCompile("`([^`]*)`").FindAllStringSubmatch(row[2], -1) {
			layers[dir[1]], _ = strconv.Atoi(row[1])
		}
	}
	return layers
}

func TestImportsPointDown(t *testing.T) {
	layers := layers(t)
	layerOf := func(pkg string) int {
		for dir := pkg; dir != "."; dir = path.Dir(dir) {
			if layer, ok := layers[dir]; ok {
				return layer
			}
		}
		t.Fatalf("docs/architecture.md gives %s no place", pkg)
		return 0
	}
	for pkg, list := range imports(t) {
		layer := layerOf(pkg)
		for _, imported := range list {
			if own, ok := strings.CutPrefix(imported, module); ok && layerOf(own) < layer {
				t.Errorf("%s imports %s, which is above it", pkg, own)
			}
		}
	}
}

func TestImportersLinkLittle(t *testing.T) {
	all := imports(t)
	for todo := []string{"exec", "proctree"}; len(todo) > 0; todo = todo[1:] {
		for _, imported := range all[todo[0]] {
			if own, ok := strings.CutPrefix(imported, module); ok {
				todo = append(todo, own)
			} else if regexp.MustCompile(`^net/http|dbus|toml|^testing$`).MatchString(imported) {
				t.Errorf("%s imports %s", todo[0], imported)
			}
		}
		delete(all, todo[0])
	}
}

func TestDirectoriesStaySmall(t *testing.T) {
	const most = 15
	internal, _ := fs.Glob(repository, "internal/*")
	main, _ := fs.Glob(repository, "cmd/proctree/*.go")
	main = slices.DeleteFunc(main, func(name string) bool { return strings.HasSuffix(name, "_test.go") })
	for _, names := range [][]string{internal, main} {
		if len(names) == 0 || len(names) > most {
			t.Errorf("want 1 to %d of %v", most, names)
		}
	}
}
