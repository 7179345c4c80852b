// Apirecord prints the exported API of the module's public packages, one
// feature a line. From the module's root:
//
//	go run ./internal/tools/apirecord >api.txt
//
// Given the commits of releases, it compares api.txt with each instead. It fails
// if a name that a release's manual showed has changed, unless CHANGELOG.md names it.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"log"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// A feature that only some of these have is marked with their names.
var targets = []struct{ system, arch string }{{"darwin", "arm64"}, {"linux", "amd64"}, {"windows", "amd64"}}

func main() {
	log.SetFlags(0)
	log.SetPrefix("apirecord: ")
	if releases := os.Args[1:]; len(releases) > 0 {
		compare(releases)
	} else {
		record()
	}
}

func compare(commits []string) {
	current, err := os.ReadFile("api.txt")
	if err != nil {
		log.Fatal(err)
	}
	status := 0
	for _, commit := range commits {
		r, err := readRelease(commit)
		if err != nil {
			log.Fatalf("reading the release %s: %v", commit, err)
		}
		for _, complaint := range r.unannounced(string(current)) {
			log.Printf("since %.7s: %s", commit, complaint)
			status = 1
		}
	}
	os.Exit(status)
}

func record() {
	systems := map[string][]string{}
	for _, target := range targets {
		packages, err := load(target.system, target.arch)
		if err != nil {
			log.Fatalf("%s: %v", target.system, err)
		}
		for _, pkg := range packages {
			for _, feature := range features(pkg) {
				line := pkg.Name() + ": " + feature
				systems[line] = append(systems[line], target.system)
			}
		}
	}
	for _, line := range slices.Sorted(maps.Keys(systems)) {
		if on := systems[line]; len(on) < len(targets) {
			line += " // only on " + strings.Join(on, ", ")
		}
		fmt.Println(line)
	}
}

// load compiles the module for one target and returns its public packages.
func load(system, arch string) ([]*types.Package, error) {
	list := exec.Command("go", "list", "-export", "-json=ImportPath,Name,Export", "./...")
	list.Env = append(os.Environ(), "GOOS="+system, "GOARCH="+arch)
	list.Stderr = os.Stderr
	output, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w", err)
	}

	var packages []*types.Package
	for decoder := json.NewDecoder(bytes.NewReader(output)); ; {
		var listed struct{ ImportPath, Name, Export string }
		if err := decoder.Decode(&listed); errors.Is(err, io.EOF) {
			return packages, nil
		} else if err != nil {
			return nil, err
		}
		if listed.Name == "main" || listed.Export == "" || isInternal(listed.ImportPath) {
			continue
		}
		open := func(string) (io.ReadCloser, error) { return os.Open(listed.Export) }
		pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", open).Import(listed.ImportPath)
		if err != nil {
			return nil, err
		}
		packages = append(packages, pkg)
	}
}

func isInternal(importPath string) bool {
	return slices.Contains(strings.Split(importPath, "/"), "internal")
}
