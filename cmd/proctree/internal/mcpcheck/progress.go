package mcpcheck

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/goproctree/go-proctree/internal/printable"
)

// progressWidth is narrow, because a line that wraps cannot be redrawn.
const progressWidth = 60

// A checkProgress keeps one line on a terminal's stderr up to date. It needs no
// escape sequences, which older Windows consoles lack.
type checkProgress struct {
	terminal bool
	began    time.Time
	drawn    bool

	mu      sync.Mutex
	total   int
	pending []string
}

func newCheckProgress() *checkProgress {
	return &checkProgress{terminal: term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb", began: time.Now()}
}

// add lists a server until done is called.
func (p *checkProgress) add(name string) (done func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.total++
	p.pending = append(p.pending, name)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		i := slices.Index(p.pending, name)
		p.pending = slices.Delete(p.pending, i, i+1)
	}
}

func (p *checkProgress) draw(closing bool) {
	if !p.terminal {
		return
	}
	verb := "checking"
	if closing {
		verb = "closing"
	}
	p.mu.Lock()
	line := fmt.Sprintf("[%d/%d %ds] %s %s",
		p.total-len(p.pending), p.total, int(time.Since(p.began).Seconds()), verb, strings.Join(p.pending, ", "))
	p.mu.Unlock()
	fmt.Fprintf(os.Stderr, "\r%-*.*s", progressWidth, progressWidth, printable.Escape(line))
	p.drawn = true
}

func (p *checkProgress) clear() {
	if p.drawn {
		fmt.Fprintf(os.Stderr, "\r%*s\r", progressWidth+len("^C"), "")
	}
}
