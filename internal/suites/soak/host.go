package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

const (
	hostGrace    = 100 * time.Millisecond
	longestSleep = 15 * time.Second
)

// longestLife lets some hosts live until their trees are complete.
func longestLife() time.Duration {
	if runtime.GOOS == "windows" {
		return 3 * time.Second
	}
	return 300 * time.Millisecond
}

// killHosts kills o.rounds hosts on each backend that claims to outlast that.
func killHosts(ctx context.Context, o options, backends []backend) error {
	faults := slices.DeleteFunc(faults(), func(f fault) bool { return !strings.HasPrefix(f.name, o.faults) })
	if len(faults) == 0 {
		return fmt.Errorf("no fault here begins with %q", o.faults)
	}
	probe, noCgroup := testenv.MakeCgroup()
	if noCgroup != nil {
		fmt.Printf("without a cgroup for each host, helpers are not watched and each round takes %v: %v\n", hostGrace+o.slack, noCgroup)
	} else if err := probe.Remove(); err != nil {
		return err
	}
	for _, b := range backends {
		if !b.declared.DiesWithHost {
			if o.backends != "" || runtime.GOOS != "windows" {
				return fmt.Errorf("%s does not declare DiesWithHost", b.Name())
			}
			fmt.Printf("leaving out %s: it does not declare DiesWithHost\n", b.Name())
			continue
		}
		k := killer{options: o, faults: faults, backend: b, useCgroup: noCgroup == nil}
		for done := 0; done < o.rounds; {
			var err error
			if done, err = runBatch(ctx, done, o.rounds, o.parallel, k.round); err != nil {
				return fmt.Errorf("%s: %w", b.Name(), err)
			}
			fmt.Printf("%-9s %5d hosts killed, %d during Start; all gone within %v (grace %v)\n",
				b.Name(), done, k.duringStart, k.slowest.Round(time.Millisecond), hostGrace)
		}
	}
	fmt.Println("ok: nothing outlived its host, and no bystander was harmed")
	return nil
}

// A killer runs the rounds of one backend.
type killer struct {
	options
	backend   backend
	faults    []fault
	useCgroup bool

	mu          sync.Mutex
	duringStart int
	slowest     time.Duration
}

func (k *killer) round(number int, b fixture.Board) (err error) {
	r := k.random(number)
	s := script{backend: k.backend.Name(), board: b, lifetime: between(r, 100*time.Microsecond, longestLife())}
	s.fault, s.seasoned = pick(r, k.faults), r.IntN(2) == 0 && runtime.GOOS != "windows"
	s.way = pick(r, slices.DeleteFunc(slices.Clone(ways), func(w way) bool { return w.noCmd && (s.fault.after != nil || s.fault.nested) }))
	if runtime.GOOS == "windows" {
		s.way = pick(r, ways[:2])
	}
	shapes := slices.DeleteFunc(k.backend.shapes(), func(shape fixture.Shape) bool { return s.way.avoids != nil && s.way.avoids(shape) })
	for range 1 + r.IntN(3) {
		s.shapes = append(s.shapes, pick(r, shapes))
	}
	host := exec.Command(fixture.Path(), s.args()...)
	host.Stderr = os.Stderr
	if s.fault.job != nil {
		host.SysProcAttr = ownGroup()
	}

	var cgroup *testenv.Cgroup
	if k.useCgroup {
		if cgroup, err = testenv.MakeCgroup(); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, cgroup.Remove()) }()
		err = cgroup.Start(host)
	} else {
		err = host.Start()
	}
	if err != nil {
		return err
	}
	if s.fault.job != nil {
		err = endJob(host.Process.Pid, b, between(r, time.Millisecond, hostGrace), s.fault.job[1:])
	}
	_ = host.Wait() // its status is read below
	if err != nil {
		return err
	}
	if s.fault.sleeps && cgroup != nil {
		if err := sleep(cgroup, between(r, time.Millisecond, hostGrace), between(r, time.Millisecond, longestSleep)); err != nil {
			return err
		}
	}
	died := time.Now()
	if code := host.ProcessState.ExitCode(); code > 1 || len(b.Marks(markStarting)) == 0 {
		return fmt.Errorf("host %s failed: %v", strings.Join(s.args(), " "), host.ProcessState)
	}
	limit := s.way.linger + hostGrace + k.slack
	if err := awaitNothingLeft(b, cgroup, died.Add(limit)); err != nil {
		return fmt.Errorf("%v after the death of host %s: %w", limit, strings.Join(s.args(), " "), err)
	}
	took := time.Since(died) - s.way.linger

	k.mu.Lock()
	defer k.mu.Unlock()
	k.slowest = max(k.slowest, took)
	if len(b.Marks(markStarting)) > len(b.Marks(markStarted)) {
		k.duringStart++
	}
	return nil
}

// endJob signals a host's group, a pause after the host has stopped it. The kernel reports
// no such stop while a child of the host is stopped before its exec, so a mark does.
func endJob(host int, b fixture.Board, pause time.Duration, signals []os.Signal) error {
	ctx, cancel := context.WithTimeout(context.Background(), witness.Patience)
	defer cancel()
	_, err := b.Wait(ctx, markStopping)
	time.Sleep(pause)
	for _, sig := range signals {
		err = errors.Join(err, signalGroup(host, sig))
	}
	return err
}

// sleep freezes a round's processes after a delay, as closing a laptop's lid does.
func sleep(cgroup *testenv.Cgroup, delay, length time.Duration) error {
	freeze := filepath.Join(cgroup.Dir, "cgroup.freeze")
	time.Sleep(delay)
	if err := os.WriteFile(freeze, []byte("1"), 0); err != nil {
		return err
	}
	time.Sleep(length)
	return os.WriteFile(freeze, []byte("0"), 0)
}

// awaitNothingLeft can return early only with a cgroup. Without one, finding no
// member may mean that a helper has yet to start it.
func awaitNothingLeft(b fixture.Board, cgroup *testenv.Cgroup, deadline time.Time) error {
	if cgroup == nil {
		time.Sleep(time.Until(deadline))
		return survivors(b)
	}
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	if witness.Poll(ctx, func() bool { return !cgroup.Populated() && len(cgroup.Below()) == 0 }) != nil {
		return fmt.Errorf("left are the processes %v and the cgroups %v", cgroup.Processes(), cgroup.Below())
	}
	return survivors(b)
}
