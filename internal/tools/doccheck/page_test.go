package doccheck

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// A page is what the checks need from a Markdown file.
type page struct {
	goBlocks []located
	links    []located
	anchors  map[string]bool
}

type located struct {
	line int
	text string
}

var (
	fenceLine  = regexp.MustCompile("^\\s*(```+|~~~+)\\s*(\\w*)")
	heading    = regexp.MustCompile(`^#{1,6}\s+(.*)`)
	codeSpan   = regexp.MustCompile("`[^`]*`")
	linkTarget = regexp.MustCompile(`\]\(([^)\s]+)[^)]*\)|^\[[^\]^]+\]:\s+(\S+)`)
)

func parsePage(text string) page {
	p := page{anchors: map[string]bool{}}
	var (
		fence string // that opened the current block
		isGo  bool
	)
	for i, line := range strings.Split(text, "\n") {
		opening := fenceLine.FindStringSubmatch(line)
		switch {
		case fence != "" && opening != nil && opening[2] == "" && strings.HasPrefix(opening[1], fence):
			fence = ""
		case fence != "":
			if isGo {
				p.goBlocks[len(p.goBlocks)-1].text += line + "\n"
			}
		case opening != nil:
			fence, isGo = opening[1], opening[2] == "go" || opening[2] == "golang"
			if isGo {
				p.goBlocks = append(p.goBlocks, located{line: i + 1})
			}
		default:
			if m := heading.FindStringSubmatch(line); m != nil {
				p.addAnchor(m[1])
			}
			for _, m := range linkTarget.FindAllStringSubmatch(codeSpan.ReplaceAllString(line, ""), -1) {
				p.links = append(p.links, located{i + 1, m[1] + m[2]})
			}
		}
	}
	return p
}

// addAnchor names a heading as GitHub does.
func (p page) addAnchor(title string) {
	base := strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-', r == '_', unicode.IsLetter(r), unicode.IsDigit(r):
			return unicode.ToLower(r)
		}
		return -1
	}, strings.TrimSpace(title))
	anchor := base
	for n := 1; p.anchors[anchor]; n++ {
		anchor = fmt.Sprint(base, "-", n)
	}
	p.anchors[anchor] = true
}

// unindented trims every line, and brackets the text with newlines so that a
// search for it matches whole lines only.
func unindented(code string) string {
	lines := strings.Split(strings.TrimSpace(code), "\n")
	for i := range lines {
		lines[i] = strings.TrimSpace(lines[i])
	}
	return "\n" + strings.Join(lines, "\n") + "\n"
}
