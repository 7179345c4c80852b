package doccheck

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func TestManual(t *testing.T) {
	repository := os.DirFS("../../..")
	if _, err := fs.Stat(repository, "examples/go.mod"); err != nil {
		t.Skip("a downloaded module lacks the examples module, which the manual quotes")
	}
	faults, err := check(repository)
	if err != nil {
		t.Fatal(err)
	}
	for _, fault := range faults {
		t.Error(fault)
	}
}

func TestFaultsAreFound(t *testing.T) {
	file := func(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text)} }
	block := func(code string) string { return "```go\n" + code + "\n```\n" }
	faults, err := check(fstest.MapFS{
		"a/a.go":          file("func f() {\n\tfirst()\n\tsecond()\n\tthird()\n}\n"),
		"a/ignored.go":    file("//go:build ignore\n\nignored()\n"),
		"a/testdata/b.go": file("data()\n"),
		"README.md": file(block("first()\nsecond()") + block("first()\nthird()") + block("irst()") +
			block("ignored()") + block("data()")),
		"docs/a.md": file("# The `Cmd`, in short\n" +
			"[ok](../a) [ok](#the-cmd-in-short) [ok](https://example.com) `f[T](x)` [bad](b.md)\n" +
			"```sh\n# Not a heading\n[not](a-link)\n```\n" +
			"[bad](a.md#not-a-heading)\n"),
	})
	want := []string{
		"README.md:5: " + notAnExcerpt,
		"README.md:9: " + notAnExcerpt,
		"README.md:12: " + notAnExcerpt,
		"README.md:15: " + notAnExcerpt,
		"docs/a.md:2: broken link to b.md",
		"docs/a.md:7: broken link to a.md#not-a-heading",
	}
	if err != nil || !slices.Equal(faults, want) {
		t.Errorf("got %q, %v\nwant %q", faults, err, want)
	}
}

const notAnExcerpt = "this Go block is not an unbroken excerpt of a compiled file"

// check returns the faults of every Markdown page in a repository.
func check(repository fs.FS) (faults []string, err error) {
	var names, sources []string
	pages := map[string]page{}
	err = fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && isUncompiled(entry.Name()):
			return fs.SkipDir
		case entry.IsDir(), isUncompiled(entry.Name()), path.Ext(name) != ".md" && path.Ext(name) != ".go":
			return nil
		}
		data, err := fs.ReadFile(repository, name)
		if text := string(data); path.Ext(name) == ".md" {
			names, pages[name] = append(names, name), parsePage(text)
		} else if source := unindented(text); !strings.Contains(source, "\n//go:build ignore\n") {
			sources = append(sources, source)
		}
		return err
	})

	for _, name := range names {
		for _, block := range pages[name].goBlocks {
			excerpt := unindented(block.text)
			if !slices.ContainsFunc(sources, func(source string) bool { return strings.Contains(source, excerpt) }) {
				faults = append(faults, fmt.Sprintf("%s:%d: %s", name, block.line, notAnExcerpt))
			}
		}
		for _, link := range pages[name].links {
			if !resolves(repository, pages, name, link.text) {
				faults = append(faults, fmt.Sprintf("%s:%d: broken link to %s", name, link.line, link.text))
			}
		}
	}
	return faults, err
}

func isUncompiled(name string) bool {
	return name[0] == '.' || name[0] == '_' || name == "testdata" || name == "node_modules" || name == "dist"
}

func resolves(repository fs.FS, pages map[string]page, from, link string) bool {
	u, err := url.Parse(link)
	if err != nil || u.IsAbs() {
		return err == nil
	}
	target := from
	if u.Path != "" {
		target = path.Join(path.Dir(from), u.Path)
	}
	if p, ok := pages[target]; ok {
		return u.Fragment == "" || p.anchors[u.Fragment]
	}
	_, err = fs.Stat(repository, target)
	return err == nil
}
