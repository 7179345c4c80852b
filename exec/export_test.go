package exec

import "github.com/goproctree/go-proctree/internal/early/stop"

// AwaitExit returns once the host has seen the command exit, without calling Wait.
func AwaitExit(c *Cmd) { <-c.Process.tree().exited }

// Outlives reports whether the host's death would now spare the command's tree.
func Outlives(c *Cmd) bool {
	return c.Process.tree().run.ChangeFate(func(*stop.Fate) {}).Outlives
}
