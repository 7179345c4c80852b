package ready

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/goproctree/go-proctree/internal/ports"
	"github.com/goproctree/go-proctree/internal/printable"
	"github.com/goproctree/go-proctree/internal/printable/redact"
)

// anyPrefix waives the rule that the listener is a member.
const anyPrefix = "any:"

// A Condition is a sign that a tree is ready. Get one from [Parse].
type Condition struct {
	text        string
	port        uint16   // of tcp:, or of the URL
	url         *url.URL // or nil
	line        *regexp.Regexp
	anyListener bool
}

// Parse reads a condition:
//
//	tcp:PORT     a member listens on the port
//	URL          a GET of an http:// or https:// URL has a status below 400
//	log:REGEXP   a line of stdout or stderr matches, once its colours are removed
//
// If a URL leads to this machine, a member must be what listens there. Put "any:"
// before a port or a URL for a server that listens outside its tree, as one in a
// container does.
//
// No redirect is followed, and a certificate is not checked on localhost. Docker's
// proxy listens before the server does, so any:tcp: wants a connection to stay open
// for 100 ms.
func Parse(text string) (Condition, error) {
	c := Condition{text: text}
	text, c.anyListener = strings.CutPrefix(text, anyPrefix)
	var err error
	switch kind, rest, _ := strings.Cut(text, ":"); {
	case kind == "tcp":
		c.port, err = ports.Parse(rest)
	case strings.EqualFold(kind, "http"), strings.EqualFold(kind, "https"):
		err = c.parseURL(text)
	case kind == "log" && rest != "" && !c.anyListener:
		c.line, err = regexp.Compile(rest)
	default:
		err = errors.New("want [any:]tcp:PORT, [any:]http[s]://HOST/PATH or log:REGEXP")
	}
	if err != nil {
		return Condition{}, fmt.Errorf("condition %q: %w", redact.Text(c.text), redact.Error(err))
	}
	return c, nil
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
