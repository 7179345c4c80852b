//go:build amd64 || arm64

package signals

import (
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// A timer's SIGALRM comes from the kernel just as a terminal's SIGINT does.
func TestRelayTellsTheKernelFromKill(t *testing.T) {
	const sig = unix.SIGALRM
	arrived := make(chan os.Signal, 1)
	Notify(arrived, sig)

	for _, want := range []bool{true, false, true, false} {
		var err error
		if want {
			_, err = unix.Setitimer(unix.ItimerReal, unix.MakeItimerval(0, time.Millisecond))
		} else {
			err = unix.Kill(os.Getpid(), sig)
		}
		if err != nil {
			t.Fatal(err)
		}
		select {
		case <-arrived:
		case <-time.After(30 * time.Second):
			t.Fatal("the signal did not reach Go's handler")
		}
		if kernel, known := SentByKernel(sig); kernel != want || !known {
			t.Errorf("SentByKernel = %v, %v; want %v, true", kernel, known, want)
		}
	}
}
