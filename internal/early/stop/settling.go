package stop

import "time"

// A Settling decides how long the leftovers of a root that has exited are waited for.
type Settling struct {
	Exited time.Time
	Grace  time.Duration

	// Exact, unless it is zero, is all the time that leftovers get, whatever they are doing.
	Exact time.Duration

	// IfHolding, unless it is zero, takes the place of all else while they hold the output.
	IfHolding time.Duration

	busy time.Time // when they were last seen to have a reason to stay
}

// A Look is what was seen of the leftovers at one time.
type Look struct {
	At      time.Time
	Holding bool // one has the root's output open
	Working bool // one is doing the root's work

	// Asked is when the tree was last asked to exit by someone else, or zero. One of the
	// leftovers may then be Answering.
	Asked     time.Time
	Answering bool
}

// First returns how long to wait before the first look.
func (s *Settling) First() time.Duration {
	if s.IfHolding != 0 {
		return min(s.IfHolding, s.After(Look{At: s.Exited}))
	}
	return s.After(Look{At: s.Exited})
}

// After returns how long to wait before the next look. If that is not positive, the leftovers
// are to be stopped now. A time that the caller has set comes first, then a reason to stay, and
// last the default.
func (s *Settling) After(l Look) time.Duration {
	waited := l.At.Sub(s.Exited)
	switch {
	case s.IfHolding != 0 && l.Holding:
		return min(s.IfHolding-waited, LookInterval)
	case s.IfHolding != 0 && s.Exact != 0: // one may yet take hold
		return min(s.Exact-waited, LookInterval)
	case s.Exact != 0:
		return s.Exact - waited
	case s.Allowance(l) > 0:
		s.busy = l.At
		return LookInterval
	case l.Working: // and has used up its allowance
		return 0
	case !s.busy.IsZero(): // one that has done its work still has to exit
		waited = l.At.Sub(s.busy)
	}
	return min(Settle-waited, LookInterval)
}

// Allowance returns how much longer the leftovers may stay for what they are doing. In a grace a
// request would be their second, so it is put off, but all are still asked before the kill.
func (s *Settling) Allowance(l Look) time.Duration {
	switch {
	case !l.Asked.IsZero() && (l.Working || l.Answering):
		return Deferral(s.Grace) - l.At.Sub(l.Asked)
	case l.Working:
		return MaxWorking - l.At.Sub(s.Exited)
	}
	return 0
}
