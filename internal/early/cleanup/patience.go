package cleanup

import (
	"context"
	"sync"
)

// Like the interrupt that ends it, patience is the whole process's.
var patience struct {
	sync.Mutex
	ctx    context.Context
	giveUp context.CancelFunc
}

// Patience returns a context that ends at the next call of [GiveUp].
func Patience() context.Context {
	patience.Lock()
	defer patience.Unlock()
	if patience.ctx == nil {
		patience.ctx, patience.giveUp = context.WithCancel(context.Background())
	}
	return patience.ctx
}

// GiveUp has this host wait no longer for the clean-ups that are running now.
// A helper finishes those that it runs, and the host's own are killed. It is for
// a user's repeated interrupt; a tree's Kill must not do it, as timers call that.
func GiveUp() {
	patience.Lock()
	defer patience.Unlock()
	if patience.ctx != nil {
		patience.giveUp()
		patience.ctx = nil
	}
}
