package bench

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/backends/pgroup"
	dropin "github.com/goproctree/go-proctree/exec"
	"github.com/goproctree/go-proctree/proctree"
)

// BenchmarkMissedDaemons counts the daemons with no environment that are born too soon for the stamp.
func BenchmarkMissedDaemons(b *testing.B) {
	for _, loops := range []int{0, 8} {
		for _, before := range []string{"true", "sleep 0.01"} {
			b.Run(fmt.Sprintf("%d busy loops/after %s", loops, before), func(b *testing.B) {
				for range loops {
					loop := exec.Command("timeout", "60", "sh", "-c", "while :; do :; done")
					must(b, loop.Start())
					b.Cleanup(func() {
						must(b, loop.Process.Signal(os.Interrupt))
						_ = loop.Wait() // the signal is its error
					})
				}
				missed := 0.0
				for b.Loop() {
					if daemonOutlivesKill(b, before) {
						missed++
					}
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(missed, "missed")
			})
		}
	}
}

// daemonOutlivesKill tells by a pipe that only the tree holds.
func daemonOutlivesKill(b *testing.B, before string) bool {
	read, write, err := os.Pipe()
	must(b, err)
	defer read.Close()
	cmd := dropin.Command("sh", "-c", before+"; (env -i setsid sh -c 'echo; exec sleep 2' &); exec sleep 2")
	cmd.Options.Drivers, cmd.Stdout = []proctree.Driver{pgroup.Driver{}}, write
	must(b, cmd.Start())
	must(b, write.Close())
	_, err = read.Read(make([]byte, 1))
	must(b, err)
	must(b, cmd.Process.Kill())
	_ = cmd.Wait() // the signal is its error

	must(b, read.SetReadDeadline(time.Now().Add(500*time.Millisecond)))
	_, err = read.Read(make([]byte, 1))
	return !errors.Is(err, io.EOF)
}
