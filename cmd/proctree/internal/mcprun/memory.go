package mcprun

import (
	"io"
	"runtime/debug"
	"time"
)

// tidyAfter is how many bytes pass between two returns of memory.
const tidyAfter = 256 << 10

// A tidier is a writer that gives memory back to the system soon after much has passed. A Go
// program that has nothing to do keeps it for minutes, and a user has dozens of wrappers.
type tidier struct {
	io.Writer
	passed int
	timer  *time.Timer
}

func (t *tidier) Write(p []byte) (int, error) {
	n, err := t.Writer.Write(p)
	if t.passed += n; t.passed >= tidyAfter {
		if t.passed = 0; t.timer == nil {
			t.timer = time.AfterFunc(tidyDelay, debug.FreeOSMemory)
		}
		t.timer.Reset(tidyDelay)
	}
	return n, err
}
