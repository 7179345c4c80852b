package console

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// PrintJSON writes value as indented JSON that cannot steer a terminal.
func PrintJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(printableJSON{w})
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printableJSON escapes the control and invisible characters that JSON allows in
// a string, and so changes no value. Each write must be whole JSON values.
type printableJSON struct{ out io.Writer }

func (w printableJSON) Write(p []byte) (int, error) {
	text := make([]byte, 0, len(p))
	for _, r := range string(p) {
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
