//go:build !(darwin || freebsd || linux || netbsd || openbsd || windows)

package program

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/goproctree/go-proctree/internal/early/stop"
)

var errNoBackend = fmt.Errorf("no backend works on %s: %w", runtime.GOOS, errors.ErrUnsupported)

type whole struct{ token string }

func guard() (*whole, error)             { return nil, errNoBackend }
func (*whole) review()                   {}
func (*whole) keep([]string)             {}
func (*whole) disown(tags, func() []int) {}

type tags struct{}

func (tags) begin() {}
func (tags) end()   {}

// Fate is of no use here.
func Fate() stop.Fate { return stop.Fate{} }

// A Span is never made here.
type Span struct{ unavailable }

type unavailable interface {
	Members() ([]int, error)
	WaitEmpty(context.Context) error
	Terminate(context.Context) error
	Kill(context.Context) error
	Merge()
	Close()
}

// Open fails.
func Open() (*Span, error) { return nil, errNoBackend }
