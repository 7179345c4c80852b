package proctable

// A Stamp is a number that a process hands down to all its descendants, whatever
// becomes of their parents and environments. Zero is none.
//
// Linux alone has stamps. There it is the soft RLIMIT_LOCKS, which the kernel has not
// enforced since 2.4.25, and which anyone can read. The low half is the number of the
// outermost stamped tree, and the high half, if any, that of the innermost.
type Stamp uint64

// Covers reports whether a process that bears other is in the tree stamped s.
func (s Stamp) Covers(other Stamp) bool { return s != 0 && (other == s || other.outermost() == s) }

func (s Stamp) outermost() Stamp { return s & (1<<32 - 1) }
