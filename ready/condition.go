package ready

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/goproctree/go-proctree/internal/ports"
	"github.com/goproctree/go-proctree/internal/printable"
	"github.com/goproctree/go-proctree/internal/printable/redact"
)

// anyPrefix waives the rule that what is found is the tree's own.
const anyPrefix = "any:"

// A Condition is a sign that a tree is ready. Get one from [Parse].
type Condition struct {
	text     string
	kind     string // what comes before the colon, or "url"
	anyOwner bool   // it has anyPrefix

	port    uint16 // of tcp:, or of the URL
	url     *url.URL
	line    *regexp.Regexp
	command string
	path    string // of unix: or file:
}

// Parse reads a condition:
//
//	tcp:PORT           a member listens on the port
//	URL                a GET of an http:// or https:// URL has a status below 404
//	log:REGEXP         a line of stdout or stderr matches, once its colours are removed
//	cmd:SHELL-COMMAND  the command succeeds
//	unix:PATH          a member accepts a connection on the Unix socket
//	file:PATH          the file has been made or changed since the start
//
// If a URL leads to an address of this machine, a member must be what listens there,
// and its certificate is not checked. No redirect is followed.
//
// A line may be unfinished, as a prompt is. A command that npm, pnpm, yarn, bun or
// sh -x echoes before running it does not count.
//
// A command is run by /bin/sh or cmd.exe, as a tree of its own, with the server's
// environment, directory and user. A path is relative to that directory.
//
// Put "any:" before a port, a URL or a path to accept one that is not the tree's own,
// as that of a server in a container is not. Docker's proxy listens before the server
// does, so any:tcp: wants a connection to stay open for 100 ms.
func Parse(text string) (Condition, error) {
	c := Condition{text: text}
	text, c.anyOwner = strings.CutPrefix(text, anyPrefix)
	kind, rest, _ := strings.Cut(text, ":")
	var err error
	switch c.kind = kind; {
	case kind == "tcp":
		c.port, err = ports.Parse(rest)
	case strings.EqualFold(kind, "http"), strings.EqualFold(kind, "https"):
		c.kind = "url"
		err = c.parseURL(text)
	case kind == "log" && rest != "" && !c.anyOwner:
		c.line, err = regexp.Compile(rest)
	case kind == "cmd" && strings.TrimSpace(rest) != "" && !c.anyOwner:
		c.command = rest
	case (kind == "unix" || kind == "file") && rest != "":
		c.path, err = parsePath(rest)
	default:
		err = errors.New("want [any:]tcp:PORT, [any:]http[s]://HOST/PATH, log:REGEXP, cmd:SHELL-COMMAND, [any:]unix:PATH or [any:]file:PATH")
	}
	if err != nil {
		return Condition{}, fmt.Errorf("condition %q: %w", redact.Text(c.text), redact.Error(err))
	}
	return c, nil
}

// parsePath reads a plain path, or the rest of a URL such as file:///run/app.pid.
func parsePath(text string) (string, error) {
	rest, isURL := strings.CutPrefix(text, "//")
	if !isURL {
		return text, nil
	}
	if rest = strings.TrimPrefix(rest, "localhost"); !strings.HasPrefix(rest, "/") {
		return "", errors.New("want one slash or three before an absolute path, and none before a relative one")
	}
	if filepath.VolumeName(rest[1:]) != "" { // file:///C:/app.pid
		rest = rest[1:]
	}
	return url.PathUnescape(rest)
}

func (c *Condition) parseURL(text string) (err error) {
	if c.url, err = url.Parse(text); err != nil {
		if strings.Contains(text, "@") { // err would quote a part of the password
			return errors.New("the URL is malformed; percent-encode its user and password")
		}
		return errors.Unwrap(err) // without a second copy of the text
	}
	if c.url.Hostname() == "" {
		return errors.New("the URL has no host")
	}
	usual := "80"
	if c.url.Scheme == "https" {
		usual = "443"
	}
	c.port, err = ports.Parse(cmp.Or(c.url.Port(), usual))
	return err
}

// String returns the condition for people to read, without a URL's secrets.
func (c Condition) String() string { return printable.Escape(c.text) }
