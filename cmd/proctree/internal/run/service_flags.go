package run

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/internal/printable"
	"github.com/goproctree/go-proctree/ready"
)

// A serviceKind is the flag that gave a command line.
type serviceKind string

const (
	kindWith   serviceKind = "with"   // runs until the command is over
	kindBefore serviceKind = "before" // a step, which must exit with 0
	kindAfter  serviceKind = "after"  // likewise
)

// A serviceSpec is one --with, --before or --after, and the --ready flags that follow it.
type serviceSpec struct {
	Kind       serviceKind
	Name, Line string
	Ready      []ready.Condition `json:"-"`
}

// serviceFlags returns the flags that add to *specs.
func serviceFlags(specs *[]serviceSpec) []cli.Flag {
	adding := func(kind serviceKind, usage string) cli.Flag {
		return cmdline.ListFlag(string(kind), usage+"; repeatable", specs, func(line string) (serviceSpec, error) {
			if strings.TrimSpace(line) == "" {
				return serviceSpec{}, errors.New("the command is empty")
			}
			return serviceSpec{Kind: kind, Name: freeName(nameOf(line), *specs), Line: line}, nil
		})
	}
	awaiting := func(text string) ([]serviceSpec, error) {
		for i, spec := range slices.Backward(*specs) {
			if spec.Kind != kindAfter {
				condition, err := ready.Parse(text)
				(*specs)[i].Ready = append((*specs)[i].Ready, condition)
				return *specs, err
			}
		}
		return nil, errors.New("it must follow the --with or --before that it is for")
	}
	return []cli.Flag{
		adding(kindWith, "run `SHELL-COMMAND` as a service, from before the command until after it"),
		adding(kindBefore, "run `SHELL-COMMAND` to its end, in its place among the services; it must succeed"),
		cmdline.Flag("ready", "wait until the last service or step meets `CONDITION`: tcp:PORT, a URL, log:REGEXP, cmd:SHELL-COMMAND, unix:PATH or file:PATH; repeatable", specs, awaiting),
		adding(kindAfter, "run `SHELL-COMMAND` once when all is over, even if proctree is killed"),
	}
}

// nameOf returns the program of line's main command and, for a runner such as npm, what it runs. Any
// other argument could be a secret.
func nameOf(line string) string {
	var (
		quoted = regexp.MustCompile(`'[^']*'|"[^"]*"`)
		lead   = regexp.MustCompile(`^(\w+=.*|exec|env|nohup|while|until|do|if|then|[{!])$`)
		setUp  = regexp.MustCompile(`^(cd|pushd|export|set|unset|trap|umask|ulimit|source|sleep|true|[.:])$`)
		runner = regexp.MustCompile(`^(np[mx]|pnpm|yarn|bunx?|deno|node|python[\d.]*|uvx?|ruby|go|cargo|make|docker|podman|(ba)?sh|run|compose)$`)
		plain  = regexp.MustCompile(`^[\pL\d_][\pL\d_.:@+-]{0,39}$`)
	)
	const separators = ";&|()\n"
	line = quoted.ReplaceAllStringFunc(line, func(text string) string { // so that it stays one word
		return regexp.MustCompile(`[\s`+separators+`]`).ReplaceAllString(text[1:len(text)-1], "?")
	})
	var name []string
	for command := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		words := strings.Fields(command)
		for len(words) > 0 && lead.MatchString(words[0]) {
			words = words[1:]
		}
		if len(words) == 0 || setUp.MatchString(words[0]) {
			continue
		}
		for _, word := range words {
			base := path.Base(strings.ReplaceAll(word, `\`, "/"))
			if word[0] == '-' || strings.Contains(word, "://") || !plain.MatchString(base) {
				break
			}
			if name = append(name, base); !runner.MatchString(base) {
				break
			}
		}
		break
	}
	return printable.Escape(cmp.Or(strings.Join(name, " "), "service"))
}

// freeName numbers a name that one of specs has already.
func freeName(name string, specs []serviceSpec) string {
	free := name
	for n := 2; slices.ContainsFunc(specs, func(s serviceSpec) bool { return s.Name == free }); n++ {
		free = fmt.Sprintf("%s #%d", name, n)
	}
	return free
}
