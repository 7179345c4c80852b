package main

import (
	"io"
	"time"

	"github.com/goproctree/go-proctree/capture"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/pty"
)

// A feature is a way of starting a tree, under which the promise must hold too.
type feature struct {
	name  string
	start func(*proctree.Cmd) error
}

func startWith(change func(*proctree.Cmd)) func(*proctree.Cmd) error {
	return func(cmd *proctree.Cmd) error {
		change(cmd)
		return cmd.Start()
	}
}

// The first two are all that run under Wine.
var features = []feature{
	{"plain", (*proctree.Cmd).Start},
	{"captured", startWith(func(cmd *proctree.Cmd) { cmd.Stdout = new(capture.Buffer) })},
	{"HoldLeftovers", startWith(func(cmd *proctree.Cmd) { cmd.HoldLeftovers, cmd.Stdout = true, io.Discard })},
	{"RootFirst", startWith(func(cmd *proctree.Cmd) { cmd.RootFirst = true })},
	{"IdleTimeout", startWith(func(cmd *proctree.Cmd) { cmd.IdleTimeout = fixture.Lifetime })},
	{"SampledLimits", startWith(func(cmd *proctree.Cmd) { cmd.SampledLimits, cmd.Limits.Memory = true, 1<<40 })},
	{"Cleanup", startWith(func(cmd *proctree.Cmd) {
		cmd.Cleanup = []proctree.Cleanup{{Args: []string{"true"}, Timeout: time.Minute}}
	})},
	{"Keep", startWith(func(cmd *proctree.Cmd) { cmd.Keep = []string{"no-such-program"} })},
	{"pty", startOnTerminal},
}

func startOnTerminal(cmd *proctree.Cmd) error {
	terminal, err := pty.Start(cmd, pty.Size{Rows: 24, Cols: 80})
	if err == nil {
		go func() {
			defer terminal.Close()
			_, _ = io.Copy(io.Discard, terminal)
		}()
	}
	return err
}
