package signals

import (
	"syscall"
	"testing"
)

func TestRealTimeNames(t *testing.T) {
	for sig, name := range map[syscall.Signal]string{34: "SIGRTMIN", 37: "SIGRTMIN+3", 49: "SIGRTMIN+15", 50: "SIGRTMAX-14", 64: "SIGRTMAX"} {
		if Name(sig) != name || Named(name) != sig {
			t.Errorf("%d is called %q, and %s is %d", sig, Name(sig), name, Named(name))
		}
	}
	if Named("SIGRTMIN+30") != 64 || Named("SIGRTMIN+31") != 0 || Named("") != 0 {
		t.Error("the range of names is wrong")
	}
}
