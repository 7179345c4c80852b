// Package signals names signals, and catches those that ask the command to end.
package signals

import (
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

// echoDelay is how soon a second copy of a signal must come to be part of the
// same request. GNU timeout, for one, signals its child and then its group.
const echoDelay = 40 * time.Millisecond

// StallTimeout is how long, once the end is decided, we wait for a reader that
// takes nothing.
const StallTimeout = 2 * time.Second

// SkipEchoes waits for more copies of sig, discards them, and returns the other
// signals that came meanwhile. Call it before acting on sig, so that a copy sent
// in answer to the action counts as a new request.
func SkipEchoes(signals <-chan os.Signal, sig os.Signal) (others []os.Signal) {
	time.Sleep(echoDelay)
	for range len(signals) {
		if next := <-signals; next != sig {
			others = append(others, next)
		}
	}
	return others
}

// AsksToEnd reports whether sig would end a program that did not catch it.
func AsksToEnd(sig os.Signal) bool { return slices.Contains(endSignals(), sig) }

// NotifyEnd relays each signal that asks us to end, of which Go would otherwise
// discard some and answer others with a dump. It leaves alone those that we were
// started to ignore, as under nohup, and those that are reserved.
func NotifyEnd(caught chan<- os.Signal) {
	NotifyUnlessIgnored(caught, slices.DeleteFunc(endSignals(), func(sig os.Signal) bool { return slices.Contains(reserved, sig) })...)
}

var reserved []os.Signal

// Reserve gives sig another meaning than a request to end: from now on it goes to caught
// alone. It may not overlap another call of this package's.
func Reserve(caught chan<- os.Signal, sig os.Signal) {
	reserved = append(reserved, sig)
	signal.Reset(sig)
	signal.Notify(caught, sig)
}

// NotifyUnlessIgnored is [signal.Notify] for those of list that this process does not ignore.
func NotifyUnlessIgnored(caught chan<- os.Signal, list ...os.Signal) {
	for _, sig := range list {
		if !Ignored(sig.(syscall.Signal)) {
			signal.Notify(caught, sig)
		}
	}
}

// SurviveClosedOutput makes a write to a closed stdout or stderr an error, and
// not our death.
func SurviveClosedOutput() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// CatchEnd delivers each request to end once.
func CatchEnd() <-chan os.Signal {
	caught, requests := make(chan os.Signal, 8), make(chan os.Signal)
	NotifyEnd(caught)
	go relayWithoutEchoes(caught, requests)
	return requests
}

func relayWithoutEchoes(caught <-chan os.Signal, requests chan<- os.Signal) {
	for sig := range caught {
		others := SkipEchoes(caught, sig)
		requests <- sig
		for _, other := range others {
			requests <- other
		}
	}
}
