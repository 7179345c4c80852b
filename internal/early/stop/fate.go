package stop

import "time"

// A Fate departs from the usual one, which is the zero value: the tree is ended as
// soon as the host dies or calls exec.
type Fate struct {
	// Outlives lets the members go. The other fields then do not matter.
	Outlives bool

	// SurvivesExec keeps the tree for as long as the host's pid lasts.
	SurvivesExec bool

	// Allowed, if positive, says that the members have been asked to exit. They get that
	// long, and are then killed.
	Allowed time.Duration

	// Working replaces a shorter Linger. It says that leftovers are still doing the root's work.
	Working time.Duration

	// Interrupted replaces a shorter Linger if Ctrl-C may have ended the host, and so have
	// reached the members too. That is so if the host died of SIGINT. If it is OnTerminal, it
	// is so unless it died of another signal: it may have handled the key, and exited.
	Interrupted time.Duration
	OnTerminal  bool

	// Job, unless it is 0, is the group that Ctrl-C reaches. Interrupted then lasts only while
	// that has a member with a handler.
	Job int
}

// Ladder returns how a dead host's tree is ended, given its usual ladder. interrupted says
// whether Ctrl-C may have ended the host; it is called only if that matters.
func (f Fate) Ladder(usual Ladder, interrupted func() bool) Ladder {
	l := Ladder{Wait: max(usual.Wait, f.Working), Grace: usual.Grace}
	if f.Allowed > 0 {
		l = Ladder{Wait: f.Allowed}
	}
	if f.Interrupted > l.Wait && interrupted() {
		l.Wait = f.Interrupted
	}
	return l
}
