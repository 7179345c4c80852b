//go:build unix

package helper

import "time"

// How often a helper looks at things. The times that decide a stop are in package stop.
const (
	// The pauses between looks double from one to the other: most trees are over at once.
	minPause = 250 * time.Microsecond
	maxPause = 25 * time.Millisecond

	// maxRest bounds the rest after a scan, which may have spanned a freeze.
	maxRest = 250 * time.Millisecond

	// gatherTime lets messages pile up between reads. Waking for each one would take
	// processor time from a host that starts trees in quick succession.
	gatherTime = 5 * time.Millisecond

	// execPause is how long a host may outlast its socket and still be taken for dying.
	// After that it has called exec, and this is how often it is looked for.
	execPause = time.Second
)

// These count rounds and not time, since a helper may be stopped or starved for any length of it.
const (
	// maxKills, about ten seconds' worth, is how often a tree that does not die is killed.
	maxKills = 400

	// execScans, about 300 ms' worth, is how often a root that the host had no time to name is
	// looked for. It shows its marker only once its exec is far enough along.
	execScans = 20
)
