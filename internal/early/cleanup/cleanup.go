// Package cleanup runs a tree's clean-up commands, in the host or in a helper.
//
// Helper processes use this package, so it may import only what package helper
// may.
package cleanup

import (
	"context"
	"errors"
	"slices"
	"time"
)

// A Command is one clean-up.
type Command struct {
	Args    []string // Args[0] is an absolute path, or the built-in of [Container.Args]
	Timeout time.Duration
}

// An Ending is how a tree came to be over.
type Ending int

// The endings.
const (
	Succeeded   Ending = iota // the root exited by itself, with code 0
	Failed                    // it exited by itself, with an error of its own
	Interrupted               // the root may have been cut off in the middle of its work
	Killed                    // likewise, and the grace is used up
)

// A Runner runs a program until it exits or ctx ends, and returns its output.
type Runner func(ctx context.Context, args []string) (stdout []byte, err error)

// MaxOutput is how much of each of a program's streams a Runner keeps.
const MaxOutput = 2048

// An Outcome is what came of a tree's clean-up.
type Outcome struct {
	Containers []string // those that were still running
	Failures   []string
}

// Run runs each command, whatever became of those before it, until patience ends.
func Run(patience context.Context, commands []Command, ending Ending, run Runner) (outcome Outcome) {
	for _, command := range commands {
		ctx, cancel := context.WithTimeout(patience, command.Timeout)
		var err error
		subject := "the clean-up command " + command.Args[0]
		if container, ok := ParseContainer(command.Args); ok {
			var running []string
			running, err = container.end(ctx, ending, run)
			outcome.Containers = append(outcome.Containers, running...)
			subject = "the container labelled " + container.Label + " may be left: " + container.Client[0]
		} else {
			_, err = run(ctx, command.Args)
		}
		switch {
		case err != nil && patience.Err() != nil:
			err = errors.New("interrupted")
		case err != nil && ctx.Err() != nil:
			err = errors.New("not done after " + command.Timeout.String())
		}
		cancel()
		if err != nil {
			outcome.Failures = append(outcome.Failures, subject+": "+err.Error())
		}
	}
	return outcome
}

// Failure is a Runner's error for a program that failed.
func Failure(status string, stderr []byte) error {
	if len(stderr) >= MaxOutput { // the rest of a word that was cut may be that of a secret
		stderr = stderr[slices.IndexFunc(stderr, func(c byte) bool { return c <= ' ' })+1:]
	}
	for len(stderr) > 0 && stderr[len(stderr)-1] <= ' ' {
		stderr = stderr[:len(stderr)-1]
	}
	if len(stderr) == 0 {
		return errors.New(status)
	}
	return errors.New(status + ": " + string(stderr))
}
