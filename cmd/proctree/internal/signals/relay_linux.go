//go:build amd64 || arm64

package signals

import (
	"os"
	"os/signal"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// Package os/signal does not say who sent a signal, cannot catch SIGPROF or 32
// to 34, and switches threads twice for each signal that it is asked for. So our
// own handler notes each signal, and shows it to the runtime as one carrier.

const (
	relayed = true

	carrier    = unix.SIGSTKFLT // which the kernel never raises
	codeUser   = 0              // SI_USER; with any other code the runtime takes the carrier for a fault
	codeKernel = 0x80           // SI_KERNEL
	sysGetpid  = unix.SYS_GETPID
)

// These are shared with the handler. The arrays are indexed by signal.
var (
	lastCodes      [lastRealTime + 1]atomic.Int32 // si_code of the latest delivery
	lastSenders    [lastRealTime + 1]atomic.Int32 // its si_pid
	pending        [lastRealTime + 1]atomic.Int32 // 1 until it is relayed
	latest         atomic.Int32                   // the signal that came last
	runtimeHandler uintptr                        //nolint:unused // the handler reads it

	// A child has our handler until its exec, and the runtime would crash there.
	ownPid = int32(unix.Getpid())
)

var (
	listenersMu sync.Mutex
	listeners   []listener
)

type listener struct {
	sig    unix.Signal
	caught chan<- os.Signal
}

// handlerAddress returns the handler, which is written in assembly.
func handlerAddress() uintptr

// startRelay returns the action that leads to the relay.
var startRelay = sync.OnceValue(func() action {
	carried := make(chan os.Signal, 1)
	signal.Notify(carried, carrier)
	go func() {
		for range carried {
			relayPending()
		}
	}()
	a := swapAction(carrier, nil)
	runtimeHandler, a.handler = a.handler, handlerAddress()
	return a
})

// Notify is signal.Notify, and must not be mixed with it for a signal that is
// to be received. A SIGPIPE that our own write raised is not delivered.
func Notify(caught chan<- os.Signal, list ...os.Signal) {
	relay := startRelay()
	var blocked unix.Sigset_t
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, nil, &blocked) // a query cannot fail

	listenersMu.Lock()
	defer listenersMu.Unlock()
	for _, s := range list {
		sig := s.(unix.Signal)
		if isFault(sig) {
			signal.Notify(caught, sig)
			continue
		}
		if blocked.Val[0]&(1<<(sig-1)) != 0 {
			signal.Notify(make(chan os.Signal, 1), sig) // for the thread on which it unblocks sig
		}
		if l := (listener{sig, caught}); !slices.Contains(listeners, l) {
			listeners = append(listeners, l)
		}
		swapAction(sig, &relay)
	}
}

// isFault reports whether sig may be about our own code, and so is for the
// runtime to judge.
func isFault(sig unix.Signal) bool {
	switch sig {
	case unix.SIGBUS, unix.SIGFPE, unix.SIGILL, unix.SIGSEGV, unix.SIGSYS, unix.SIGTRAP:
		return true
	}
	return false
}

func relayPending() {
	listenersMu.Lock()
	defer listenersMu.Unlock()
	var arrived []unix.Signal
	for sig := range lastRealTime + 1 {
		if pending[sig].Swap(0) != 0 && (sig != unix.SIGPIPE || lastSenders[sig].Load() != ownPid) {
			arrived = append(arrived, sig)
		}
	}
	// Of a stop and a SIGCONT, the later counts.
	if i := slices.Index(arrived, unix.Signal(latest.Load())); i >= 0 {
		arrived[i], arrived[len(arrived)-1] = arrived[len(arrived)-1], arrived[i]
	}
	for _, sig := range arrived {
		for _, l := range listeners {
			if l.sig != sig {
				continue
			}
			select {
			case l.caught <- sig:
			default:
			}
		}
	}
}

// SentByKernel reports whether the latest sig came from the kernel, as a
// terminal's does, if that is known.
func SentByKernel(sig unix.Signal) (kernel, known bool) {
	return lastCodes[sig].Load() == codeKernel, true
}
