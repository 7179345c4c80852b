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
	Args    []string // Args[0] is an absolute path
	Timeout time.Duration

	// Container, if it has a Label, is to be ended. That takes several calls of its client, and a
	// script for them would need a shell. Args are then what comes before the client's verb.
	Container Container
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

// Run runs each command, whatever became of those before it, until waiting ends.
func Run(waiting context.Context, commands []Command, ending Ending, run Runner) (outcome Outcome) {
	for _, command := range commands {
		ctx, cancel := context.WithTimeout(waiting, command.Timeout)
		var err error
		subject := "the clean-up command " + command.Args[0]
		if label := command.Container.Label; label != "" {
			var running []string
			running, err = client{command.Container, command.Args, run}.end(ctx, ending)
			outcome.Containers = append(outcome.Containers, running...)
			subject = "the container labelled " + label + " may be left: " + command.Args[0]
		} else {
			_, err = run(ctx, command.Args)
		}
		switch {
		case err != nil && waiting.Err() != nil:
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
