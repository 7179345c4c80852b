package mcpwrap

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/urfave/cli/v3"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/mcprun"
)

// runFlags returns those of "mcp run", but for --backend: one that works in this shell may not under a host.
func runFlags() []cli.Flag {
	return slices.DeleteFunc(mcprun.Command().Flags, func(flag cli.Flag) bool { return flag.Names()[0] == "backend" })
}

// wrapperFlags returns the runFlags, which here check their values and collect
// the words to write. Each is one word, as --keep=NAME, which is how unwrap knows it.
func wrapperFlags(words *[]string) (flags []cli.Flag) {
	for _, flag := range runFlags() {
		name := flag.Names()[0]
		switch flag := flag.(type) {
		case *cli.GenericFlag:
			flags = append(flags, cmdline.Flag(name, flag.Usage, words, func(text string) ([]string, error) {
				return mergeFlags(*words, []string{"--" + name + "=" + text}), flag.Value.Set(text)
			}))
		case *cli.BoolFlag:
			flag.Action = func(_ context.Context, _ *cli.Command, on bool) error {
				if on {
					*words = append(*words, "--"+name)
				} else {
					*words = append(*words, "--"+name+off)
				}
				return nil
			}
			flags = append(flags, flag)
		}
	}
	return flags
}

// takesValue has each flag that wrap can write.
var takesValue = sync.OnceValue(func() map[string]bool {
	known := map[string]bool{}
	for _, flag := range runFlags() {
		_, known["--"+flag.Names()[0]] = flag.(*cli.GenericFlag)
	}
	return known
})

func isOurSpelling(flag string) bool {
	name, _, hasValue := strings.Cut(flag, "=")
	needsValue, known := takesValue()[name]
	return known && hasValue == needsValue
}

const (
	keepNothing = "--keep-nothing"
	onDemand    = "--on-demand"

	// off follows a switch that is to be taken out. It is never written.
	off = "=false"
)

func isIdle(flag string) bool { return strings.HasPrefix(flag, "--idle=") }

// idlesInVain reports whether "mcp run" would refuse flags, for an --idle without --on-demand.
func idlesInVain(flags []string) bool {
	return slices.ContainsFunc(flags, isIdle) && !slices.Contains(flags, onDemand)
}

func isKeep(flag string) bool { return strings.HasPrefix(flag, "--keep=") }

// mergeFlags adds flags to those that a wrapper has. A new value takes the old one's place,
// but for --keep, which is a list. That and --keep-nothing take each other out.
// A switch that is turned off goes, and with --on-demand goes the old --idle.
func mergeFlags(old, flags []string) []string {
	merged := slices.DeleteFunc(slices.Clone(old), func(flag string) bool {
		switch {
		case isKeep(flag):
			return slices.Contains(flags, keepNothing)
		case isIdle(flag):
			return slices.Contains(flags, onDemand+off)
		}
		return slices.Contains(flags, flag+off) || flag == keepNothing && slices.ContainsFunc(flags, isKeep)
	})
	for _, flag := range flags {
		name, _, _ := strings.Cut(flag, "=")
		i := slices.IndexFunc(merged, func(other string) bool {
			return other == flag || name != "--keep" && strings.HasPrefix(other, name+"=")
		})
		switch {
		case !isOurSpelling(flag):
		case i < 0:
			merged = append(merged, flag)
		default:
			merged[i] = flag
		}
	}
	return merged
}
