package mcpstdio

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/goproctree/go-proctree/internal/printable"
	"github.com/goproctree/go-proctree/internal/printable/redact"
	"github.com/goproctree/go-proctree/proctree"
)

// How much of a server's own output an error's text holds.
const (
	stderrQuoted = 1 << 10
	strayQuoted  = 200

	straySearched = 64 << 10 // for secrets, before the line is cut
)

// ErrGroupClosed says that a [Group] has been shut down. It is the error for
// starting a server there, and the cause that supervised ones see.
var ErrGroupClosed = errors.New("mcpstdio: the group is shut down")

// ErrStopped says that [Group.Stop] or [Group.Apply] has stopped a server.
var ErrStopped = errors.New("mcpstdio: the server was stopped")

var (
	errRestarting = errors.New("mcpstdio: the server is being restarted")
	errHungUp     = errors.New("mcpstdio: the client closed the connection while it was in use")
	errHalted     = errors.New("mcpstdio: the connection was closed")
	errUnused     = errors.New("mcpstdio: the function that uses the server returned")
)

var errClosed = fmt.Errorf("mcpstdio: the server's stdin: %w", os.ErrClosed)

// A TooLargeError reports a line of output longer than [Server.MaxMessage].
type TooLargeError struct {
	Limit int // the cap, in bytes
}

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("a line of output is longer than MaxMessage (%d bytes)", e.Limit)
}

// A StrayError reports, under [Server.Strict], a line of output that is not a
// JSON-RPC message.
type StrayError struct {
	Line []byte // without its line ending
}

func (e *StrayError) Error() string {
	shown, more := redact.Text(string(e.Line[:min(len(e.Line), straySearched)])), ""
	if len(shown) > strayQuoted {
		shown, more = shown[:strayQuoted], "..."
	}
	return fmt.Sprintf("a line of output is not a JSON-RPC message: %q%s", shown, more)
}

// quoteStderr returns a clause for the end of an error's text that shows the
// end of cmd's stderr on one line and without secrets, or "" if there is nothing to show.
func quoteStderr(cmd *proctree.Cmd, stderr []byte) string {
	shown, more := strings.TrimSpace(redact.ForCommand(cmd.Args, cmd.Env).Text(string(stderr))), ""
	if len(shown) == 0 {
		return ""
	}
	if len(shown) > stderrQuoted {
		shown, more = shown[len(shown)-stderrQuoted:], "..."
		for i := 1; i < utf8.UTFMax && !utf8.RuneStart(shown[0]); i++ {
			shown = shown[1:]
		}
	}
	return "; stderr: " + more + printable.Escape(shown)
}
