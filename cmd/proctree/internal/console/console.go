// Package console writes the command's own messages, lists and JSON, without secrets.
package console

import (
	"errors"
	"io"
	"os"
	"strings"

	"github.com/hashicorp/go-hclog"
	"github.com/urfave/cli/v3"

	"github.com/goproctree/go-proctree/internal/printable"
	"github.com/goproctree/go-proctree/internal/printable/redact"
)

// Flags belong to the root command, and every subcommand inherits them.
func Flags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{
			Name:      "log-level",
			Usage:     "say what is at least as important as `LEVEL`: debug, info, warn, error or off",
			Value:     "warn",
			Validator: checkLogLevel,
		},
		&cli.BoolFlag{Name: "log-json", Usage: "write each message as a line of JSON", HideDefault: true},
	}
}

func checkLogLevel(text string) error {
	if hclog.LevelFromString(text) == hclog.NoLevel {
		return errors.New("want debug, info, warn, error or off")
	}
	return nil
}

// A Console carries the command's own words to stderr: as sentences, or under
// --log-json as records.
type Console struct {
	Log  hclog.Logger // for Options.Logger
	out  io.Writer
	json bool

	github   bool
	severity Severity // of the annotation; empty for none
}

// New returns the console that c's flags ask for.
func New(c *cli.Command) Console {
	level := hclog.LevelFromString(c.String("log-level"))
	if level == hclog.NoLevel {
		level = hclog.Warn
	}
	return To(os.Stderr, level, c.Bool("log-json"))
}

// To returns a Console that writes to out what is at least as important as level.
func To(out io.Writer, level hclog.Level, json bool) Console {
	var records io.Writer = redacting{out}
	if json {
		records = printableJSON{out}
	}
	log := hclog.New(&hclog.LoggerOptions{Name: "proctree", Level: level, JSONFormat: json, Output: records})
	return Console{Log: log, out: out, json: json}
}

// redacting hides the secrets of each write, which must be a whole record.
type redacting struct{ out io.Writer }

func (w redacting) Write(p []byte) (int, error) {
	_, err := io.WriteString(w.out, redact.Text(string(p)))
	return len(p), err
}

// Say writes a message. People get details as indented lines below it; programs
// get fields, which are alternating keys and values.
func (c Console) Say(level hclog.Level, message string, details []string, fields ...any) {
	switch {
	case level < c.Log.GetLevel():
	case c.json:
		c.Log.Log(level, message, fields...)
	default:
		var text strings.Builder
		for line := range strings.SplitSeq(redact.Text(message), "\n") {
			text.WriteString("proctree: " + printable.Escape(line) + "\n")
		}
		for _, line := range details {
			text.WriteString("  " + printable.Escape(line) + "\n")
		}
		said := text.String()
		if c.github {
			said = c.forGitHub(said)
		}
		_, _ = io.WriteString(c.out, said) // at once, so that the tree's output does not land in the middle
	}
}

// Fail says an error.
func (c Console) Fail(err error) { c.Say(hclog.Error, ErrorText(err), nil) }

// ErrorText is err's message without the library's prefix, which is also ours.
func ErrorText(err error) string { return strings.TrimPrefix(err.Error(), "proctree: ") }
