package driver

// Exit is as on other systems, but Plan 9 has no signals.
type Exit struct {
	Code    int
	Signal  noSignal
	Unknown bool
}

type noSignal int

func (noSignal) String() string { return "none" }
