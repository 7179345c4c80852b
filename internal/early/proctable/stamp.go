package proctable

import "strconv"

// A Stamp is a number that a process hands down to all its descendants, whatever
// becomes of their parents and environments. Zero is none.
//
// Linux alone has stamps. There it is the soft RLIMIT_LOCKS, which the kernel has not
// enforced since 2.4.25, and which anyone can read. It has room for two numbers: that of the
// innermost tree, in the high half, and one from around it. That is the nearest whole program's,
// which has little else to go by, or else the outermost tree's. A lone number is in the low half.
type Stamp uint64

// The numbers lie between any limit that a person would choose, and what a 32-bit kernel takes
// for unlimited.
const (
	firstTree, firstProgram, lastProgram = 1 << 20, 1 << 31, 1<<32 - 2

	treeNumbers = firstProgram - firstTree
)

// TreeNumber turns a serial into a tree's number. A host's serials are consecutive from a random start.
func TreeNumber(serial uint64) Stamp { return Stamp(firstTree + serial%treeNumbers) }

// ProgramNumber turns a random number into a whole program's.
func ProgramNumber(random uint64) Stamp {
	return Stamp(firstProgram + random%(lastProgram-firstProgram+1))
}

// Number returns that of the innermost tree.
func (s Stamp) Number() Stamp {
	if s != s.low() {
		return s >> 32
	}
	return s
}

// Covers reports whether a process that bears other is in the tree stamped s.
func (s Stamp) Covers(other Stamp) bool {
	return s != 0 && (other.Number() == s.Number() || other.low() == s.Number())
}

// Between reports whether s is one of a process's own stamps from first to last.
func (s Stamp) Between(first, last Stamp) bool {
	since := func(s Stamp) Stamp { return (s.Number() + treeNumbers - first.Number()) % treeNumbers }
	return s != s.low() && s.low() == first.low() && s.Number() < firstProgram && since(s) <= since(last)
}

// Without returns s as it would be if the program that it is in had no stamp.
func (s Stamp) Without(program Stamp) Stamp {
	var around Stamp
	if program != program.low() {
		around = program.low()
	}
	if s.Number() == program.Number() {
		return around
	}
	return s.Number().inside(around)
}

// inside returns the stamp for a lone number, in a process that bore around.
func (s Stamp) inside(around Stamp) Stamp {
	if kept := around.kept(); kept != 0 && strconv.IntSize == 64 {
		return s<<32 | kept
	}
	return s
}

// kept returns the number that stays when another is added, or 0.
func (s Stamp) kept() Stamp {
	switch {
	case s.Number().isProgram():
		return s.Number()
	case firstTree <= s.low() && s.low() <= lastProgram:
		return s.low()
	}
	return 0
}

func (s Stamp) isProgram() bool { return firstProgram <= s && s <= lastProgram }
func (s Stamp) low() Stamp      { return s & (1<<32 - 1) }
