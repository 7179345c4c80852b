package mcpwrap

import (
	"errors"
	"slices"
	"strings"

	"github.com/goproctree/go-proctree/internal/mcpfile"
)

// An outcome is what an edit does with one server.
type outcome struct {
	name          string
	before, after []string // its command line; after is nil if it is left alone
	why           string   // it is left alone, or has lost its wrapper
	broken        bool     // by the wrapper that it had
	refused       bool     // it is not as the user wants it
}

const needsOnDemand = "it is not on demand, which --idle needs; add --on-demand"

// startsEagerly reports whether the server ends up behind a wrapper that wrap could make on demand.
func (o outcome) startsEagerly() bool {
	words := o.after
	if words == nil {
		words = o.before
	}
	return !o.refused && isOurWrapper(words) && !slices.Contains(flagsOf(words), onDemand)
}

// plan decides what becomes of e.
func (ed edit) plan(e entry) outcome {
	o := outcome{name: e.Name, before: e.texts()}
	named := len(ed.names) > 0
	_, wrapped := mcpfile.Wrapped(o.before)
	ours := isOurWrapper(o.before)
	if slices.Contains(ed.flags, onDemand) && ed.optedOut(notOnDemand(e.Name)) && (!ours || !slices.Contains(flagsOf(o.before), onDemand)) {
		ed.flags = mergeFlags(ed.flags, []string{onDemand + off})
	}
	switch wrapping := ed.proctree != ""; {
	case !wrapping && !wrapped:
		o.why = "not wrapped"
	case !wrapping && !ours:
		o.why, o.refused = "its wrapper was written or changed by hand, and is yours to take out", named
	case wrapping && !wrapped && ed.host(e).NotOurs() != "":
		o.why, o.refused = ed.host(e).NotOurs(), named
	case errors.Is(e.err, errNoCommand) && ed.host(e).Merges():
		o.why, o.refused = "it has no command of its own", named
	case e.err != nil:
		o.why, o.refused = e.err.Error(), true
	case !wrapping:
		o.after = e.plain()
	case ours && idlesInVain(mergeFlags(flagsOf(o.before), ed.flags)):
		o.why, o.refused = needsOnDemand, true
	case ours:
		ed.rewrap(e, &o)
	case wrapped && mcpfile.HasMoved(o.before[0]) && !e.joined:
		o.after, o.broken = slices.Concat([]string{ed.proctree}, o.before[1:]), true
	case wrapped && len(ed.flags) > 0:
		o.why, o.refused = "its wrapper was written or changed by hand, so give it the flags yourself", named
	case wrapped:
		o.why = "already wrapped"
	case ed.optedOut(e.Name):
		o.why = "you unwrapped it; name it to wrap it again"
	case !e.joined && isCommandLine(o.before[0]):
		o.why, o.refused = `its command holds arguments; move them to "args"`, true
	case idlesInVain(ed.flags):
		o.why, o.refused = needsOnDemand, true
	default:
		o.after = ed.wrapped(nil, o.before)
		if o.why = ed.obstacle(e, o.after); o.why != "" {
			o.after, o.refused = nil, named
		}
	}
	return o
}

// rewrap brings a wrapper of ours up to date, or takes out one that breaks its server.
func (ed edit) rewrap(e entry, o *outcome) {
	wanted := ed.wrapped(flagsOf(o.before), e.plain())
	o.broken = mcpfile.HasMoved(o.before[0]) || ed.obstacle(e, o.before) != ""
	o.why = ed.obstacle(e, wanted)
	switch {
	case !o.broken && ed.mayStay(o.before[0]) && slices.Equal(o.before[1:], wanted[1:]) && e.variable().Text == e.variableFor(o.before):
		if o.why = "already wrapped"; ed.optedOut(notOnDemand(e.Name)) && !slices.Contains(flagsOf(o.before), onDemand) {
			o.why += ", and by your choice not on demand"
		}
	case o.why == "":
		o.after = wanted
	case o.broken:
		o.after, o.refused = e.plain(), len(ed.names) > 0
	default:
		o.refused = len(ed.names) > 0
	}
}

// mayStay reports whether a wrapper that works may keep its path. The user's own copy gives
// way to an installed program, since nothing would renew it any more.
func (ed edit) mayStay(wrapper string) bool {
	ownCopy, _ := copyPath()
	return wrapper == ed.proctree || lasts(wrapper) && wrapper != ownCopy
}

// obstacle says why e may not have a wrapped command line, or returns "".
func (ed edit) obstacle(e entry, wrapped []string) string {
	if e.joined && strings.ContainsAny(strings.Join(flagsOf(wrapped), ""), blanksAndLines+`"'`) {
		return `its command holds arguments, and a flag would be split with them; move them to "args"`
	}
	for _, reader := range ed.readers(e) {
		if why := reader.NotOurs(); why != "" {
			return why
		}
		if why := reader.Obstacle(e.plain(), wrapped); why != "" {
			return why
		}
	}
	return ""
}

// wrapped returns plain behind our wrapper, with the flags that it had and the new ones.
func (ed edit) wrapped(flags, plain []string) []string {
	return slices.Concat([]string{ed.proctree, "mcp", "run"}, mergeFlags(flags, ed.flags), []string{"--"}, plain)
}

// isOurWrapper reports whether wrap, on any system, could have written a
// command line. Any other wrapper holds choices of the user's, which unwrap would lose.
func isOurWrapper(words []string) bool {
	server, _ := mcpfile.Wrapped(words)
	if _, twice := mcpfile.Wrapped(words[server:]); twice || server < 4 || words[1] != "mcp" || words[server-1] != "--" {
		return false
	}
	return mcpfile.IsAbsolute(words[0]) && !slices.ContainsFunc(flagsOf(words), func(flag string) bool { return !isOurSpelling(flag) })
}

// flagsOf returns the flags of a wrapper in our form.
func flagsOf(words []string) []string {
	server, _ := mcpfile.Wrapped(words)
	return words[3 : server-1] // between "run" and "--"
}
