//go:build unix && !linux && !darwin

package mcpps

import "errors"

// fdInfo is macOS's alone, so on the other BSDs no copy is proved an orphan.
func fdInfo(_, _, _ int, _ []byte) error { return errors.ErrUnsupported }
