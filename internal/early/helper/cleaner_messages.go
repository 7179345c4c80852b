//go:build unix

package helper

import (
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/early/cleanup"
	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// A CleanupPlan is the host's first message to a cleaner, before the root starts.
type CleanupPlan struct {
	Commands   []cleanup.Command
	Env        []string
	Credential *syscall.Credential // nil is the host's
	Patience   time.Duration       // from the host's death to the tree's kill
}

func (p *CleanupPlan) fields(c *codec) {
	list(c, &p.Commands, func(c *codec, command *cleanup.Command) {
		list(c, &command.Args, text)
		number(c, &command.Timeout)
		text(c, &command.Container.Label)
		number(c, &command.Container.Grace)
		flag(c, &command.Container.Remove)
		flag(c, &command.Container.Detachable)
	})
	list(c, &p.Env, text)
	number(c, &p.Patience)
	credential(c, &p.Credential)
}

// CleanupNews tells a cleaner that the tree has started, or that it is over.
// It answers the latter with a [Hello] as it begins, and then a [CleanupReport].
type CleanupNews struct {
	Root   proctable.ID
	Keeper proctable.ID // the helper that ends the tree after the host's death, and then exits

	Over   bool
	Ending cleanup.Ending
}

func (n *CleanupNews) fields(c *codec) {
	processID(c, &n.Root)
	processID(c, &n.Keeper)
	flag(c, &n.Over)
	number(c, &n.Ending)
}

// A CleanupReport is a cleaner's last message.
type CleanupReport struct{ cleanup.Outcome }

func (r *CleanupReport) fields(c *codec) {
	list(c, &r.Containers, text)
	list(c, &r.Failures, text)
}
