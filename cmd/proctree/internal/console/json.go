package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/goproctree/go-proctree/internal/printable"
	"github.com/goproctree/go-proctree/internal/printable/redact"
	"github.com/goproctree/go-proctree/proctree"
)

// PrintJSON writes value as indented JSON that shows no secret and cannot steer a terminal.
func PrintJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(printableJSON{w})
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printableJSON redacts each string, and escapes the control and invisible
// characters that JSON allows in one. Each write must be whole JSON values.
type printableJSON struct{ out io.Writer }

func (w printableJSON) Write(p []byte) (int, error) {
	text := make([]byte, 0, len(p))
	for _, r := range string(redactStrings(p)) {
		if r == '\n' || strconv.IsGraphic(r) {
			text = utf8.AppendRune(text, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			text = fmt.Appendf(text, `\u%04x`, unit)
		}
	}
	if _, err := w.out.Write(text); err != nil {
		return 0, err
	}
	return len(p), nil
}

// redactStrings returns JSON with no secret in its values, and otherwise as it is.
func redactStrings(data []byte) (redacted []byte) {
	all, decoder, done := redact.New(), json.NewDecoder(bytes.NewReader(data)), 0
	for secrets := all; ; {
		before := int(decoder.InputOffset())
		token, err := decoder.Token()
		if err != nil {
			return append(redacted, data[done:]...)
		}
		text, _ := token.(string)
		end := int(decoder.InputOffset())
		if bytes.HasPrefix(data[end:], []byte(":")) {
			// Scripts go by these. To hide a known word for its likeness to a password would give that away.
			if secrets = all; text == "name" || text == "file" || text == "directory" {
				secrets = new(redact.Redactor)
			}
		} else if hidden := secrets.Text(text); hidden != text {
			start := before + bytes.IndexByte(data[before:], '"')
			quoted, _ := json.Marshal(hidden) // a string always marshals
			redacted, done = append(append(redacted, data[done:start]...), quoted...), end
		}
	}
}

// A Process is one member, as JSON shows it.
type Process struct {
	Pid     int    `json:"pid"`
	Parent  int    `json:"parent"`
	Name    string `json:"name"`
	Cmdline string `json:"cmdline"`

	Started *time.Time `json:"started"` // nil if it is unknown
}

// Processes converts a list, and never returns nil.
func Processes(processes []proctree.Process) []Process {
	list := make([]Process, len(processes))
	for i, p := range processes {
		list[i] = Process{Pid: p.Pid, Parent: p.Parent, Name: redact.New().ProcessName(p.Name, p.Args), Cmdline: printable.Command(p.Args)}
		if !p.Started.IsZero() {
			list[i].Started = new(p.Started.UTC().Round(time.Millisecond))
		}
	}
	return list
}
