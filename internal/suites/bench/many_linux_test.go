package bench

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

const hostArgument = "host-of-sleepers"

func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == hostArgument {
		hostSleepers(os.Args[2], os.Args[3])
		return
	}
	m.Run()
}

// hostSleepers starts trees of one sleep each, prints their pids, and waits to be killed.
func hostSleepers(backend, count string) {
	drivers := proctree.DefaultDrivers()
	d := drivers[slices.IndexFunc(drivers, func(d proctree.Driver) bool { return d.Name() == backend })]
	n, _ := strconv.Atoi(count)
	for range n {
		cmd := command(d, "/bin/sleep", "55")
		if err := cmd.Start(); err != nil {
			panic(err)
		}
		fmt.Println(cmd.Pid())
	}
	os.Stdout.Close()
	time.Sleep(55 * time.Second)
}

func eachCount(b *testing.B, once func(b *testing.B, d proctree.Driver, trees int) time.Duration) {
	eachDriver(b, func(b *testing.B, d proctree.Driver) {
		for _, trees := range []int{100, 1000} {
			b.Run(strconv.Itoa(trees), func(b *testing.B) {
				var took []time.Duration
				for b.Loop() {
					took = append(took, once(b, d, trees))
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(median(took), "ms")
			})
		}
	})
}

// From the death of a host that has one core until the last of its trees is gone.
func BenchmarkHostDeath(b *testing.B) {
	eachCount(b, func(b *testing.B, d proctree.Driver, trees int) time.Duration {
		host := exec.Command("taskset", "--cpu-list", "0", os.Args[0], hostArgument, d.Name(), strconv.Itoa(trees))
		host.Stderr = os.Stderr
		stdout, err := host.StdoutPipe()
		must(b, err)
		must(b, host.Start())
		var roots []witness.Process
		for lines := bufio.NewScanner(stdout); lines.Scan(); {
			pid, _ := strconv.Atoi(lines.Text())
			roots = append(roots, witness.Watch(pid))
		}
		if len(roots) != trees {
			b.Fatalf("the host started %d trees", len(roots))
		}
		time.Sleep(time.Second)       // for the trees to grow old, which makes some scans dearer
		defer time.Sleep(time.Second) // for the helpers to go
		return timed(b, func() error {
			err := host.Process.Kill()
			_ = host.Wait()
			for _, root := range roots {
				witness.AwaitGone(b, root)
			}
			return err
		})
	})
}

func BenchmarkStopAll(b *testing.B) {
	eachCount(b, func(b *testing.B, d proctree.Driver, trees int) time.Duration {
		cmds := make([]*proctree.Cmd, trees)
		for i := range cmds {
			cmds[i] = command(d, "/bin/sleep", "55")
			must(b, cmds[i].Start())
		}
		time.Sleep(time.Second)
		errs := make([]error, trees)
		return timed(b, func() error {
			var stops sync.WaitGroup
			for i, cmd := range cmds {
				stops.Go(func() { errs[i] = cmd.Stop(b.Context()) })
			}
			stops.Wait()
			return errors.Join(errs...)
		})
	})
}
