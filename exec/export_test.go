package exec

// AwaitExit returns once the host has seen the command exit, without calling Wait.
func AwaitExit(c *Cmd) { <-c.Process.tree().exited }

// Outlives reports whether the host's death would now spare the command's tree.
func Outlives(c *Cmd) bool {
	t := c.Process.tree()
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.fate.Outlives
}
