//go:build unix

package helper

import (
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/cleanup"
)

// A CleanupPlan is the host's first message to a cleaner, before the root starts.
type CleanupPlan struct {
	Commands   []cleanup.Command
	Env        []string
	Credential *syscall.Credential // nil is the host's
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
	credential(c, &p.Credential)
}

// A CleanupReport is a cleaner's last message. It answers [End] with a [Hello] as it begins, and then with this.
type CleanupReport struct{ cleanup.Outcome }

func (r *CleanupReport) fields(c *codec) {
	list(c, &r.Containers, text)
	list(c, &r.Failures, text)
}
