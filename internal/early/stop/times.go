package stop

import "time"

const (
	// Grace is the default. It is Docker's, so servers are written to save within it.
	Grace = 10 * time.Second

	// Settle is how long idle leftovers get by default: enough to notice the root's exit.
	Settle = time.Second

	// Linger is how long a command that was written for os/exec may take to exit unasked when its
	// host has died, in answer to the end of its input.
	Linger = time.Second

	// Interrupted is Linger in answer to Ctrl-C.
	Interrupted = 10 * time.Second

	// MaxWorking is how long leftovers may go on with the root's work.
	MaxWorking = 30 * time.Second

	// LookInterval is how often leftovers are looked at. A look reads several files for each.
	LookInterval = 100 * time.Millisecond

	// FilterRest is how long a filter whose writers have gone may be still before it is asked.
	FilterRest = time.Second

	// DumpTime is how long members get to write their stacks.
	DumpTime = time.Second

	// KillTime bounds the wait for killed members. One that outlasts it is stuck in the kernel.
	// It leaves time to release the tree within the ten seconds that Stop promises.
	KillTime = 8 * time.Second

	// SpareHelpers is how long a kill spares the helpers of members that use this library.
	// They exit once they have ended their own trees and removed their cgroups.
	SpareHelpers = 3 * time.Second
)

// Deferral is how far into the grace a request may be put off. The member then has as long
// again to answer it.
func Deferral(grace time.Duration) time.Duration { return grace / 2 }

// LastCall is Deferral for a member that the request would simply kill, and that is still of use.
func LastCall(grace time.Duration) time.Duration { return grace - grace/10 }
