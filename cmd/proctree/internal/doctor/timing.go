package doctor

import "time"

const (
	// trialTimeout bounds each tree that the doctor starts.
	trialTimeout = 20 * time.Second
	// trialGrace is short, and serves as the settle too: those trees do not end by themselves.
	trialGrace = 50 * time.Millisecond
	// lifelineTimeout is for the pipe to close once Stop has said that all are dead.
	lifelineTimeout = 2 * time.Second
	// promiseTimeout is for a shape that is promised to end, perhaps by a helper. A
	// loaded machine must not pass for a broken promise.
	promiseTimeout = 10 * time.Second
	// escapeTimeout is for any other shape, which may well cost all of it.
	escapeTimeout = time.Second
	// specimenLifetime ends a specimen that has escaped, and outlasts all of those.
	specimenLifetime = 50 * time.Second
)
