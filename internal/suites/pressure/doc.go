// Package pressure tests the promise where something goes wrong around the tree:
// a helper is stopped, a limit is reached, a pid is reused, or trees are nested.
// It holds only tests, for Linux.
package pressure
