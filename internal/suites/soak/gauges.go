package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/shirou/gopsutil/v3/process"

	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

// gauges are what a leak would make grow, read while no tree runs.
type gauges struct {
	descriptors int
	goroutines  int
	threads     int
	children    int // living helpers
	zombies     int
	cgroups     int
	heap        uint64 // KiB in use
}

func (g gauges) String() string {
	return fmt.Sprintf("descriptors %d, goroutines %d, threads %d, helpers %d, zombies %d, cgroups %d, heap %d KiB",
		g.descriptors, g.goroutines, g.threads, g.children, g.zombies, g.cgroups, g.heap)
}

// heapSlack, in KiB, is for what the runtime keeps of its most goroutines and timers.
const heapSlack = 2048

// flat reports whether g has not grown from baseline. The runtime keeps every
// thread that it has made, and each parallel round may block in two at once.
func (g gauges) flat(baseline gauges, parallel int) bool {
	return g.descriptors <= baseline.descriptors && g.goroutines <= baseline.goroutines && g.children <= baseline.children &&
		g.threads <= baseline.threads+2*parallel && g.zombies == 0 && g.cgroups == 0 && g.heap <= baseline.heap+heapSlack
}

// settleTime is a variable for tests, which leak on purpose.
var settleTime = 10 * time.Second

// settledGauges gives what is on its way out time to go. A nil baseline is taken
// after a pause.
func settledGauges(cgroup *testenv.Cgroup, baseline *gauges, parallel int) (now gauges, err error) {
	if baseline == nil {
		time.Sleep(200 * time.Millisecond)
		if now, err = readGauges(cgroup); err != nil {
			return now, err
		}
		baseline = new(now)
	}
	ctx, cancel := context.WithTimeout(context.Background(), settleTime)
	defer cancel()
	if witness.Poll(ctx, func() bool { now, err = readGauges(cgroup); return err != nil || now.flat(*baseline, parallel) }) != nil {
		return now, fmt.Errorf("something leaks: the first batch ended with %v", baseline)
	}
	return now, err
}

func readGauges(cgroup *testenv.Cgroup) (gauges, error) {
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	g := gauges{
		heap:        memory.HeapAlloc >> 10,
		descriptors: countDescriptors(),
		goroutines:  runtime.NumGoroutine(),
		threads:     pprof.Lookup("threadcreate").Count(),
	}
	if cgroup != nil {
		g.cgroups = len(cgroup.Below())
	}
	pids, err := process.Pids()
	for _, pid := range pids {
		p := &process.Process{Pid: pid}
		if parent, _ := p.Ppid(); int(parent) != os.Getpid() {
			continue
		}
		if status, _ := p.Status(); slices.Contains(status, process.Zombie) {
			g.zombies++
		} else if witness.Watch(int(pid)).Alive() {
			g.children++
		}
	}
	return g, err
}
