//go:build darwin || freebsd || linux || netbsd || openbsd

package program

import (
	"os"

	"github.com/goproctree/go-proctree/internal/backend/scanning"
	"github.com/goproctree/go-proctree/internal/early/marker"
	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// This file changes the marks that this process hands down, which marking covers.

var (
	starting int             // how many branches are between begin and end
	resting  proctable.Stamp // what this process is to bear when there are none
)

func ownStamp() proctable.Stamp {
	if starting > 0 {
		return resting
	}
	return proctable.StampOf(os.Getpid())
}

func setOwnStamp(stamp proctable.Stamp) {
	if resting = stamp; starting == 0 {
		_ = proctable.StampSelf(stamp) // until the next call
	}
}

// tags are the numbers that a branch's members may have had from birth. No list shows a child that
// is being forked, nor a daemon that was too quick for its tree, and a set-gid program keeps its
// stamp. So this process bears a new number while it starts the root, and that is disowned too.
//
// Another command may be born with it. Its orphans are then disowned as well, unless they have the marker.
type tags struct{ first, last proctable.Stamp }

func (t *tags) begin() {
	marking.Lock()
	defer marking.Unlock()
	resting = ownStamp()
	starting++
	if t.first = scanning.NextStamp(); t.first != 0 {
		_ = proctable.StampSelf(t.first) // until end
	}
}

func (t *tags) end() {
	marking.Lock()
	defer marking.Unlock()
	t.last = scanning.LastStamp() // the tree's own is among them, and those of other starts meanwhile
	starting--
	setOwnStamp(resting)
}

// swapToken puts token, which may be "", in the place of those in this process's marker that are
// old. It returns the last of those.
func swapToken(isOld func(string) bool, token string) (old string) {
	var rest string
	for _, t := range marker.Tokens(os.Getenv(marker.Variable)) {
		if isOld(t) {
			old = t
		} else {
			rest = marker.Merge(rest, t)
		}
	}
	if value := marker.Merge(rest, token); value != "" {
		_ = os.Setenv(marker.Variable, value) // fails only for a bad name
	} else {
		_ = os.Unsetenv(marker.Variable)
	}
	return old
}
