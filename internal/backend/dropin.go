package backend

import "context"

type dropInKey struct{}

// DropIn is the context with which package exec makes a proctree.Cmd. It asks for
// two of os/exec's rules: Path is run as it stands, and the terminal's modes are
// left alone.
var DropIn = context.WithValue(context.Background(), dropInKey{}, true)

// IsDropIn reports whether ctx is [DropIn].
func IsDropIn(ctx context.Context) bool { return ctx == DropIn }
