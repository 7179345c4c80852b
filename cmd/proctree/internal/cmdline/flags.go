package cmdline

import (
	"errors"
	"fmt"
	"time"

	"github.com/urfave/cli/v3"
)

// Flag returns a flag that stores what parse makes of its text in *dst.
// What *dst holds now is the default, which usage should name. A word of usage
// in backquotes stands for the value in the help.
//
// If it is given twice the last wins, which suits a setting such as a limit. Where a
// user would mean both values, as with two files, use [ListFlag] or [SingleFlag].
func Flag[T any](name, usage string, dst *T, parse func(string) (T, error)) cli.Flag {
	return &cli.GenericFlag{
		Name:        name,
		Usage:       usage,
		HideDefault: true,
		Value:       parsedValue[T]{dst, parse},
	}
}

type parsedValue[T any] struct {
	dst   *T
	parse func(string) (T, error)
}

func (v parsedValue[T]) Set(text string) (err error) {
	*v.dst, err = v.parse(text)
	return err
}

func (v parsedValue[T]) Get() any       { return *v.dst }
func (v parsedValue[T]) String() string { return fmt.Sprint(*v.dst) }

// SwitchFlag is a flag that takes no value.
func SwitchFlag(name, usage string, dst *bool, aliases ...string) cli.Flag {
	return &cli.BoolFlag{Name: name, Aliases: aliases, Usage: usage, Destination: dst, HideDefault: true}
}

// DurationFlag takes a duration as Go or GNU timeout writes it.
func DurationFlag(name, usage string, dst *time.Duration) cli.Flag {
	return Flag(name, usage, dst, parseDuration)
}

// WaitFlag is a DurationFlag for a library option whose zero value means its
// default: a user's 0 becomes the negative value that means no wait.
func WaitFlag(name, usage string, dst *time.Duration) cli.Flag {
	return Flag(name, usage, dst, func(text string) (time.Duration, error) {
		d, err := parseDuration(text)
		if d == 0 {
			d = -1
		}
		return d, err
	})
}

// ListFlag collects a value each time that it is given.
func ListFlag[T any](name, usage string, dst *[]T, parse func(string) (T, error)) cli.Flag {
	return Flag(name, usage, dst, func(text string) ([]T, error) {
		value, err := parse(text)
		return append(*dst, value), err
	})
}

// RepeatedFlag collects its texts as they are, commas and all.
func RepeatedFlag(name, usage string, dst *[]string) cli.Flag {
	return ListFlag(name, usage, dst, func(text string) (string, error) { return text, nil })
}

// SingleFlag refuses a second value that differs from the first. Its default is zero.
func SingleFlag[T comparable](name, usage string, dst *T, parse func(string) (T, error)) cli.Flag {
	return Flag(name, usage, dst, func(text string) (T, error) {
		var unset T
		value, err := parse(text)
		if err == nil && *dst != unset && *dst != value {
			err = errors.New("the flag was given before, and takes only one value")
		}
		return value, err
	})
}

// UsageError points the user to the help of the command that was misused.
func UsageError(c *cli.Command, err error) error {
	return fmt.Errorf("%w (see '%s --help')", err, c.FullName())
}

// Aliased gives a flag that [Flag] made more names.
func Aliased(flag cli.Flag, aliases ...string) cli.Flag {
	flag.(*cli.GenericFlag).Aliases = aliases
	return flag
}
