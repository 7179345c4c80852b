package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

// A release is what its users were told.
type release struct {
	record  string // api.txt, as it was then
	manual  string // README.md and docs, as they were then
	changes string // the lines that CHANGELOG.md has gained since
}

// readRelease reads from history, which no later change can edit.
func readRelease(commit string) (r release, err error) {
	if r.record, err = git("show", commit+":api.txt"); err != nil {
		return r, err
	}
	if r.manual, err = git("grep", "-h", "", commit, "--", "README.md", "docs/*.md"); err != nil {
		return r, err
	}
	diff, err := git("diff", "--no-color", "--no-ext-diff", commit, "--", "CHANGELOG.md")
	r.changes = strings.Join(addedLine.FindAllString(diff, -1), "\n")
	return r, err
}

func git(args ...string) (string, error) {
	cmd := exec.Command("git", args...)
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w", args[0], err)
	}
	return string(output), nil
}

var (
	addedLine = regexp.MustCompile(`(?m)^\+.*`)
	codeSpan  = regexp.MustCompile("(?s)```.*?```|`[^`]+`")
	// The groups are the package, the declared name, and its field or method.
	featureLine = regexp.MustCompile(`^(\w+): (?:import |(?:const |var |func |type |method \(\*?)(\w+)` +
		`(?:\[.*?\])?(?:(?:\) | interface, | struct, (?:embedded \*?(?:\w+\.)?)?)(\w+))?)`)
)

// unannounced returns a complaint for each name that the release's manual showed,
// that differs in the current record, and that the changelog does not name.
func (r release) unannounced(current string) (complaints []string) {
	before, now := strings.Split(r.record, "\n"), strings.Split(current, "\n")
	check := func(feature, shown, change string) {
		if want := subject(feature, now); mentions(r.manual, shown) && !mentions(r.changes, want) {
			complaints = append(complaints, fmt.Sprintf("CHANGELOG.md does not name `%s`; %s: %s", want, change, feature))
		}
	}
	for _, feature := range before {
		if path := pathOf(feature); path != nil && !slices.Contains(now, feature) {
			check(feature, path[len(path)-1], "gone or changed")
		}
	}
	// A new method breaks whoever implements the interface.
	for _, feature := range now {
		if owner, _, ok := strings.Cut(feature, " interface, "); ok && slices.Contains(before, owner+" interface") && !slices.Contains(before, feature) {
			check(feature, pathOf(feature)[1], "new or changed in an interface")
		}
	}
	return complaints
}

// pathOf returns a feature's package, name and member, as far as it has them.
func pathOf(feature string) []string {
	groups := featureLine.FindStringSubmatch(feature)
	if groups == nil {
		return nil
	}
	return slices.DeleteFunc(groups[1:], func(group string) bool { return group == "" })
}

// subject returns what the changelog must name: the feature's package or type if
// all of that is gone, and otherwise Name or Type.Member.
func subject(feature string, now []string) string {
	path := pathOf(feature)
	remains := func(prefix []string) bool {
		return slices.ContainsFunc(now, func(other string) bool { return slices.Equal(pathOf(other), prefix) })
	}
	switch {
	case len(path) == 1 || !remains(path[:1]):
		return path[0]
	case !remains(path[:2]):
		return path[1]
	}
	return strings.Join(path[1:], ".")
}

// mentions reports whether the name is a word of any code in the Markdown.
func mentions(markdown, name string) bool {
	word := regexp.MustCompile(`\b` + regexp.QuoteMeta(name) + `\b`)
	return slices.ContainsFunc(codeSpan.FindAllString(markdown, -1), word.MatchString)
}
