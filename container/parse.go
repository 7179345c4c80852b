package container

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A runLine is what matters here of a client's command line.
type runLine struct {
	prefix  []string // the arguments that lead to the client, and its global flags
	flagsAt int      // the index of the argument after "run"

	detached, remove, interactive, terminal bool
}

// switches are the flags that take no value, of Docker 28 and Podman 5. Any other
// takes one.
type switches struct{ short, long string }

var (
	globalSwitches = switches{"Drv", "debug help noout remote syslog tls tlsverify transient-store version"}
	runSwitches    = switches{"diPqt", "detach disable-content-trust env-host help http-proxy init interactive " +
		"no-healthcheck no-hostname no-hosts oom-kill-disable passwd privileged publish-all quiet read-only " +
		"read-only-tmpfs replace rm rmi rootfs sig-proxy tls-verify tty unsetenv-all use-api-socket"}
)

// parseRun reads "[env ...] CLIENT [FLAG...] [container] run [FLAG...] IMAGE [ARG...]".
func parseRun(path string, args []string) (run runLine, ok bool) {
	if len(args) == 0 {
		return run, false
	}
	clientAt := 0
	if programName(path) == "env" {
		if clientAt, ok = skipEnv(args); !ok {
			return run, false
		}
		path = args[clientAt]
	}
	if !slices.Contains([]string{"docker", "podman", "podman-remote"}, programName(path)) {
		return run, false
	}
	_, rest := globalSwitches.parse(args[clientAt+1:])
	run.prefix = args[1 : len(args)-len(rest)]
	if len(rest) > 0 && rest[0] == "container" {
		rest = rest[1:]
	}
	if len(rest) == 0 || rest[0] != "run" {
		return run, false
	}
	run.flagsAt = len(args) - len(rest) + 1

	flags, rest := runSwitches.parse(rest[1:])
	var attached []string
	for _, f := range flags {
		on, _ := strconv.ParseBool(f.value)
		switch f.name {
		case "d", "detach":
			run.detached = on
		case "rm":
			run.remove = on
		case "i", "interactive":
			run.interactive = on
		case "t", "tty":
			run.terminal = on
		case "a", "attach":
			attached = append(attached, strings.ToLower(f.value))
		case "help":
			return run, false
		}
	}
	if slices.Equal(attached, []string{"stdin"}) { // the client feeds the container, and leaves
		run.detached = true
	}
	return run, len(rest) > 0
}

func programName(path string) string {
	return strings.TrimSuffix(strings.ToLower(filepath.Base(path)), ".exe")
}

type flag struct{ name, value string }

// parse reads flags up to the first other argument, as both clients do.
func (s switches) parse(args []string) (flags []flag, rest []string) {
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' {
		word := args[0]
		args = args[1:]
		if word == "--" {
			break
		}
		found, complete := s.parseWord(word)
		if !complete && len(args) > 0 {
			found[len(found)-1].value, args = args[0], args[1:]
		}
		flags = append(flags, found...)
	}
	return flags, args
}

// parseWord reads one argument, such as --rm=false, -it or -eNAME. If it is not
// complete, the next argument is the last flag's value.
func (s switches) parseWord(word string) (flags []flag, complete bool) {
	if long, ok := strings.CutPrefix(word, "--"); ok {
		name, value, hasValue := strings.Cut(long, "=")
		if !hasValue && slices.Contains(strings.Fields(s.long), name) {
			value, hasValue = "true", true
		}
		return []flag{{name, value}}, hasValue
	}
	for letters := word[1:]; letters != ""; letters = letters[1:] {
		name := letters[:1]
		value, hasValue := strings.CutPrefix(letters[1:], "=")
		if hasValue || !strings.Contains(s.short, name) {
			return append(flags, flag{name, value}), hasValue || value != ""
		}
		flags = append(flags, flag{name, "true"})
	}
	return flags, true
}
