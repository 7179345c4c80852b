package main

import (
	"os/exec"
	"time"

	dropin "github.com/goproctree/go-proctree/exec"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/proctree"
)

// A way is how a host comes by a tree that is to end with it.
type way struct {
	name   string
	start  func(args []string, o proctree.Options) (*proctree.Cmd, error)
	avoids func(fixture.Shape) bool // those that it does not promise to end within the grace
	noCmd  bool                     // start gives nothing that a fault could stop
	linger time.Duration            // before the grace
}

// The first two are all that run under Wine.
var ways = []way{
	{name: "Cmd", start: func(args []string, o proctree.Options) (*proctree.Cmd, error) {
		cmd := proctree.Command(fixture.Path(), args...)
		cmd.Options = o
		return cmd, cmd.Start()
	}},
	{name: "exec", avoids: func(s fixture.Shape) bool { return s.RootExits }, start: func(args []string, o proctree.Options) (*proctree.Cmd, error) {
		cmd := dropin.Command(fixture.Path(), args...)
		cmd.Options, cmd.Options.Settle = o, 0
		err := cmd.Start()
		return cmd.Tree(), err
	}},
	{name: "pty", start: func(args []string, o proctree.Options) (*proctree.Cmd, error) {
		cmd := proctree.Command(fixture.Path(), args...)
		cmd.Options = o
		return cmd, startOnTerminal(cmd)
	}},
	{name: "Track", noCmd: true, avoids: func(s fixture.Shape) bool { return s.Needs > fixture.Tracked }, start: func(args []string, o proctree.Options) (*proctree.Cmd, error) {
		cmd := exec.Command(fixture.Path(), args...)
		if _, err := proctree.Track(cmd, proctree.Options{Grace: o.Grace, Linger: o.Linger}); err != nil {
			return nil, err
		}
		return nil, cmd.Start()
	}},
	{name: "NoOrphans", noCmd: true, linger: time.Second, avoids: func(s fixture.Shape) bool { return s.Stubborn }, start: func(args []string, _ proctree.Options) (*proctree.Cmd, error) {
		if err := proctree.NoOrphans(); err != nil {
			return nil, err
		}
		return nil, exec.Command(fixture.Path(), args...).Start()
	}},
}
